/* Steps from a frame of the calling thread to its caller's, without libunwind and without faults.
 */
#pragma once

#include "profile/rules.h"

struct walker {
    /* Known to be readable. There are two, since a signal handler may have a stack of its own. */
    struct range readable, other;
    /* A second walk, which keeps every saved register. It is made only as far as a frame that needs
     * one. Its return address is 0 until then. */
    uintptr_t return_address, values[RECIPE_VALUES];
};

/* Call before each trace. */
ALWAYS_INLINE void walker_begin(struct walker *walker) { walker->return_address = 0; }

bool walker_probe(struct walker *walker, uintptr_t start, uintptr_t end);

ALWAYS_INLINE bool walker_can_read(struct walker *walker, uintptr_t start, uintptr_t end) {
    return LIKELY(start >= walker->readable.start && end <= walker->readable.end && start < end) ||
           walker_probe(walker, start, end);
}

ALWAYS_INLINE uintptr_t word_below(uintptr_t address, size_t depth) {
    return *(const uintptr_t *)(address - depth);
}

ALWAYS_INLINE size_t deepest_read(struct frame_rule rule) {
    return max_size(rule.frame_pointer_depth, CPU_RETURN_ADDRESS_DEPTH);
}

ALWAYS_INLINE uintptr_t evaluate(const uintptr_t *values, struct os_term term) {
    return values[term.value] + (uintptr_t)(intptr_t)term.constant;
}

bool walker_step_by_recipe(struct walker *walker, struct cpu_frame *at, struct frame_rule rule);

/* The rule is not RULE_OUTERMOST. */
ALWAYS_INLINE bool walker_step(struct walker *walker, struct cpu_frame *at,
                               struct frame_rule rule) {
    if (UNLIKELY(rule.kind == RULE_BY_RECIPE)) {
        struct cpu_frame copy = *at; /* so that the caller's can stay in registers */
        bool has_stepped = walker_step_by_recipe(walker, &copy, rule);
        *at = copy;
        return has_stepped;
    }
    uintptr_t top = rule.frame_bytes +
                    (rule.kind == RULE_FROM_STACK_POINTER ? at->stack_pointer : at->frame_pointer);
    if (UNLIKELY(top <= at->stack_pointer) ||
        !walker_can_read(walker, top - deepest_read(rule), top))
        return false;
    at->stack_pointer = top;
    at->return_address = word_below(top, CPU_RETURN_ADDRESS_DEPTH);
    if (rule.frame_pointer_depth) at->frame_pointer = word_below(top, rule.frame_pointer_depth);
    return true;
}

/* Whether this is generated code, from which frame pointers lead up the stack to code that has
 * unwind data. Otherwise the register may hold anything. */
bool walker_can_cross(struct walker *walker, struct cpu_frame at);
