#include "cli/findings/generating.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>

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

/* A rule that rests on any other frame would cover a whole library, or the whole program. */
static bool is_telling(const struct frame *frame) {
    return frame->function && strcmp(frame->function, "main") != 0 && !wrappers_is_standard(frame);
}

/* Only Tenure matches these, and only in this build. */
static void print_place(FILE *stream, const char *before, const struct frame *frame,
                        const char *after) {
    char *place = frame_place(frame);
    print_pattern(stream, before, place, '*', after);
    free(place);
}

static void print_sanitizer_rule(FILE *stream, const struct frame *headline) {
    if (is_telling(headline))
        print_pattern(stream, "leak:^", headline->function, '*', "$\n");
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
        /* Straight after the allocator, even main is one function's allocations. */
        is_narrow |= is_telling(frame) || (function && !i && !strstr(first, "..."));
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
        print_sanitizer_rule(stream, &headline);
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
