#include "cli/findings/matching.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "base/text.h"
#include "cli/support.h"

enum { BY_UNKNOWN = BY_MMAP + 1, BY_ANY_NEW };
enum { MAX_ALIASES = 5 };

/* valgrind's stacks start with its own version of the allocator, under one of these names. Reports
 * show the first. */
static const char *const allocators[][MAX_ALIASES + 1] = {
    [BY_MALLOC] = {"malloc"},
    [BY_CALLOC] = {"calloc"},
    [BY_REALLOC] = {"realloc", "malloc", "reallocarray"},
    [BY_MEMALIGN] = {"memalign", "posix_memalign", "aligned_alloc", "valloc", "pvalloc"},
    [BY_NEW] = {"operator new(unsigned long)", "_Znwm"},
    [BY_NEW_ARRAY] = {"operator new[](unsigned long)", "_Znam"},
    [BY_NEW_NOTHROW] = {"operator new(unsigned long, std::nothrow_t const&)",
                        "_ZnwmRKSt9nothrow_t"},
    [BY_NEW_ARRAY_NOTHROW] = {"operator new[](unsigned long, std::nothrow_t const&)",
                              "_ZnamRKSt9nothrow_t"},
    [BY_NEW_ALIGNED] = {"operator new(unsigned long, std::align_val_t)", "_ZnwmSt11align_val_t"},
    [BY_NEW_ARRAY_ALIGNED] = {"operator new[](unsigned long, std::align_val_t)",
                              "_ZnamSt11align_val_t"},
    [BY_NEW_ALIGNED_NOTHROW] =
        {"operator new(unsigned long, std::align_val_t, std::nothrow_t const&)",
         "_ZnwmSt11align_val_tRKSt9nothrow_t"},
    [BY_NEW_ARRAY_ALIGNED_NOTHROW] =
        {"operator new[](unsigned long, std::align_val_t, std::nothrow_t const&)",
         "_ZnamSt11align_val_tRKSt9nothrow_t"},
    [BY_MMAP] = {"mmap"},
    [BY_UNKNOWN] = {"unknown"},
};
static const char valgrind_library[] = "/usr/libexec/valgrind/vgpreload_memcheck-amd64-linux.so";

static uint32_t known(uint32_t allocator) {
    return allocator < BY_UNKNOWN ? allocator : BY_UNKNOWN;
}

const char *allocator_name(uint32_t allocator) { return allocators[known(allocator)][0]; }

static bool is_new(const struct frame *frame) {
    return frame->symbol &&
           (text_starts_with(frame->symbol, "_Znw") || text_starts_with(frame->symbol, "_Zna"));
}

bool allocator_is_new(uint32_t allocator) {
    return allocator == BY_ANY_NEW ||
           (allocator >= BY_NEW && allocator <= BY_NEW_ARRAY_ALIGNED_NOTHROW);
}

uint32_t allocator_take(uint32_t allocator, struct frames *stack) {
    allocator = known(allocator);
    for (; stack->count && is_new(stack->entries); stack->entries++, stack->count--)
        allocator = BY_ANY_NEW;
    return allocator;
}

static bool matches(const struct rule *rule, const char *text) {
    return text && fnmatch(rule->pattern, text, 0) == 0;
}

static bool matches_allocator(const struct rule *rule, uint32_t allocator) {
    if (rule->type == RULE_MODULE) return matches(rule, valgrind_library);
    if (allocator == BY_ANY_NEW) {
        for (uint32_t form = BY_NEW; form < BY_UNKNOWN; form++)
            if (matches_allocator(rule, form)) return true;
        return false;
    }
    for (const char *const *name = allocators[allocator]; *name; name++)
        if (rule->type == RULE_FUNCTION && matches(rule, *name)) return true;
    return false;
}

/* Without the C library's debug file, the caller of main has no name. */
static bool is_below_main(const struct frame *frame) {
    if (frame->symbol) return text_starts_with(frame->symbol, "__libc_start_");
    return frame->module && text_starts_with(basename(frame->module), "libc.so");
}

bool frame_starts_thread(const struct frame *frame) {
    return frame->symbol && fnmatch("?(__)clone?(3)", frame->symbol, FNM_EXTMATCH) == 0;
}

static bool is_at(const char *pattern, const struct frame *frame) {
    if (!frame->module || !strstr(pattern, "+0x")) return false;
    char *place = frame_place(frame);
    bool is_there = fnmatch(pattern, place, 0) == 0;
    free(place);
    return is_there;
}

static bool matches_frame(const struct rule *rule, const struct frame *frame) {
    switch (rule->type) {
    case RULE_FUNCTION:
        return matches(rule, frame->symbol ? frame->symbol : "???") ||
               matches(rule, frame->function) ||
               (frame->inlined && matches(rule, frame->bare_name)) ||
               (frame_starts_thread(frame) &&
                (matches(rule, "clone") || matches(rule, "clone3"))) ||
               (strcmp(rule->pattern, "(below main)") == 0 && is_below_main(frame));
    case RULE_MODULE:
        return matches(rule, frame->module ? frame->module : "???") ||
               matches(rule, frame->real_module);
    case RULE_SOURCE:
        return frame->file &&
               (matches(rule, basename(frame->file)) || matches(rule, frame->file)) &&
               (!rule->line || rule->line == frame->line);
    default:
        return matches(rule, frame->function) || matches(rule, frame->file) ||
               matches(rule, frame->module) || is_at(rule->pattern, frame);
    }
}

/* reached[n] says whether the rules so far can match exactly n frames, the allocator among them.
 * Trying each length for each gap instead would take exponential time. */
static bool apply_rule(const struct rule *rule, uint32_t allocator, struct frames stack,
                       bool reached[]) {
    bool any = false;
    if (rule->type == RULE_GAP) {
        for (size_t n = 0; n < stack.count + 2; n++) reached[n] = any |= reached[n];
        return any;
    }
    for (size_t n = stack.count; n > 0; n--)
        any |= reached[n + 1] = reached[n] && matches_frame(rule, &stack.entries[n - 1]);
    any |= reached[1] = reached[0] && matches_allocator(rule, allocator);
    /* One of valgrind's allocators may call another, as posix_memalign does memalign. */
    reached[0] = reached[1] && !strpbrk(rule->pattern, "*?");
    return any;
}

bool suppression_matches(const struct suppression *suppression, uint32_t allocator,
                         struct frames stack) {
    const struct rule *rules = suppression->rules;
    if (rules->type == RULE_ANYWHERE) {
        for (size_t i = 0; i < stack.count; i++)
            if (matches_frame(rules, &stack.entries[i])) return true;
        return matches(rules, allocator_name(allocator));
    }
    bool is_placed = !suppression->place;
    for (size_t i = 0; !is_placed && i < stack.count; i++)
        is_placed = is_at(suppression->place, &stack.entries[i]);
    if (!is_placed) return false;
    allocator = allocator_take(allocator, &stack);
    bool *reached = zeroed(stack.count + 2, sizeof *reached), alive = reached[0] = true;
    for (size_t i = 0; alive && i < suppression->rule_count; i++)
        alive = apply_rule(&rules[i], allocator, stack, reached);
    free(reached);
    return alive;
}
