#include "cli/findings/generating.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>

#include "base/text.h"
#include "cli/findings/matching.h"
#include "cli/findings/wrappers.h"
#include "cli/support.h"

enum { VALGRIND_MAX_RULES = 24 };

/* The wildcard stands for whatever a terminal or the file's reader would not take as it is. */
static void print_pattern(FILE *stream, const char *before, const char *text, char wildcard,
                          const char *after) {
    fputs(before, stream);
    for (; *text; text++) fputc(*text >= ' ' && *text <= '~' ? *text : wildcard, stream);
    fputs(after, stream);
}

/* What a program starts in, and what a compiler makes in each file. */
static bool is_commonplace(const char *function) {
    static const char *const patterns[] = {"main",
                                           "main.main",
                                           "+([[:alnum:]_])::main",
                                           "MAIN__",

                                           "__cxx_global_var_init*",
                                           "__static_initialization_and_destruction_*",
                                           "*.omp_outlined*",
                                           "__tls_init*"};
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
        if (fnmatch(patterns[i], function, FNM_EXTMATCH) == 0) return true;
    return false;
}

/* A rule that rests on any other frame would cover unrelated code, or the whole program. */
static bool is_telling(const struct frame *frame) {
    return frame->function && !frame->lacks_scope && !is_commonplace(frame->function) &&
           !wrappers_is_standard(frame);
}

/* Only Tenure matches these, and only in this build. */
static void print_place(FILE *stream, const char *before, const struct frame *frame,
                        const char *after) {
    char *place = frame_place(frame);
    print_pattern(stream, before, place, '*', after);
    free(place);
}

/* A rule of LeakSanitizer's is one name, which covers all that is allocated beneath it. So it may
 * not be a wrapper's, nor lean on a wildcard, as one that is not in ASCII would. */
static bool stands_alone(const struct frame *frame) {
    for (const char *letter = frame->function; letter && *letter; letter++)
        if (*letter < ' ' || *letter > '~') return false;
    return is_telling(frame) && !wrappers_include(frame);
}

/* std::function and its like make a function for each lambda, which is named after it. */
static bool is_made_for_lambda(const struct frame *frame) {
    return frame->function && !frame->lacks_scope &&
           (strstr(frame->function, "{lambda(") || strstr(frame->function, "::$_"));
}

/* A call that was inlined under a bare name goes by the function that it is in. */
static const char *name_for_rule(struct frames stack, const struct frame *headline) {
    if (stands_alone(headline)) return headline->function;
    for (size_t i = 0; headline->lacks_scope && i < stack.count; i++) {
        const struct frame *frame = &stack.entries[i];
        if (!frame->inlined && frame->offset == headline->offset &&
            frame->module == headline->module && (stands_alone(frame) || is_made_for_lambda(frame)))
            return frame->function;
    }
    return NULL;
}

static void print_sanitizer_rule(FILE *stream, struct frames stack, const struct frame *headline) {
    const char *name = name_for_rule(stack, headline);
    if (name)
        print_pattern(stream, "leak:^", name, '*', "$\n");
    else if (headline->module)
        print_place(stream, "leak:^", headline, "$\n");
}

/* Some of valgrind's allocators call one another, so their rules end in a gap. */
static const char *first_rules(uint32_t allocator) {
    if (allocator == BY_MALLOC) return "fun:malloc";
    if (allocator == BY_CALLOC) return "fun:calloc";
    if (allocator == BY_REALLOC) return "fun:*alloc\n   ...";
    if (allocator == BY_MEMALIGN) return "fun:*align*\n   ...";
    return allocator_is_new(allocator) ? "fun:_Zn?m*" : "fun:*";
}

static void print_valgrind_rules(FILE *stream, enum leak_kind kind, uint32_t allocator,
                                 struct frames stack, const struct frame *headline) {
    const char *first = first_rules(allocator_take(allocator, &stack));
    fprintf(stream, "   Memcheck:Leak\n   match-leak-kinds: %s\n   %s\n", kind_keys[kind], first);
    bool is_narrow = false;
    for (size_t i = 0; i < stack.count && i + 2 < VALGRIND_MAX_RULES; i++) {
        const struct frame *frame = &stack.entries[i];
        if (frame_starts_thread(frame)) break;
        const char *function = frame->inlined ? frame->bare_name : frame->symbol;
        if (function)
            print_pattern(stream, "   fun:", function, '?', "\n");
        else
            print_pattern(stream, "   obj:", frame->module ? frame->real_module : "*", '?', "\n");
        if (!function || (frame->inlined && text_starts_with(function, "operator"))) continue;
        /* Straight after the allocator, even main is one function's allocations. */
        is_narrow |= is_telling(frame) || (!frame->inlined && is_made_for_lambda(frame)) ||
                     (!i && !strstr(first, "..."));
    }
    if (!is_narrow && headline->module)
        print_place(stream, "   " SUPPRESSION_PLACE " ", headline, "\n");
}

char *suppression_generate(const struct findings *findings, const struct snapshot_site *site,
                           enum leak_kind kind, enum generated_format format) {
    if (!site->frame) return NULL;
    size_t depth = findings->criteria->depth;
    struct frame headline = stacks_headline(&findings->stacks, site->frame, depth);
    struct frames stack = stacks_shown(&findings->stacks, site->frame, depth);
    /* With nothing but wrappers, the outermost call says the most. */
    for (size_t i = 0; wrappers_include(&headline) && i < stack.count; i++)
        if (!wrappers_is_standard(&stack.entries[i])) headline = stack.entries[i];
    struct bytes rules;
    FILE *stream = allocated(open_memstream(&rules.data, &rules.size));
    if (format == GENERATE_LSAN)
        print_sanitizer_rule(stream, stack, &headline);
    else
        print_valgrind_rules(stream, kind, site->allocator, stack, &headline);
    output_close(stream, "a suppression");
    free(stack.entries);
    if (format == GENERATE_LSAN) return rules.data;
    char *block = formatted("{\n   leak-%08" PRIx64 "\n%s}\n",
                            stacks_mix_text(0, rules.data, rules.size) >> 32, rules.data);
    free(rules.data);
    return block;
}

static int by_text(const void *first, const void *second) { return strcmp(first, second); }

void suppressions_generate_all(FILE *stream, const struct findings *findings, unsigned kinds,
                               enum generated_format format, void **seen) {
    for (enum leak_kind kind = 0; kind < LEAK_KIND_COUNT; kind++) {
        if (!(kinds >> kind & 1)) continue;
        struct ranking ranking = findings_rank(findings, 1U << kind);
        for (size_t i = 0; i < ranking.count; i++) {
            char *text = suppression_generate(findings, &ranking.sites[i]->sum, kind, format);
            if (text && *(char **)allocated(tsearch(text, seen, by_text)) == text)
                fputs(text, stream);
            else
                free(text);
        }
        free(ranking.sites);
    }
}
