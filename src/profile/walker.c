#include "profile/walker.h"

#include <string.h>

#include "os/memory.h"

/* The part of a stack that is known to be readable grows by at most this much at once. No frame of
 * generated code is taken to be longer. */
#define LONGEST_PROBE (256 * KIB)

/* Ends a walk that a damaged signal frame has led in a circle. */
enum { MAX_STEPS = 4096 };

static bool pages_are_readable(uintptr_t start, uintptr_t end) {
    for (; start < end; start += PAGE_BYTES)
        if (!os_memory_is_readable(start)) return false;
    return true;
}

static bool extend(struct range *known, uintptr_t start, uintptr_t end) {
    uintptr_t low = min_size(start, known->start), high = max_size(end, known->end);
    if (high - low - (known->end - known->start) > LONGEST_PROBE ||
        !pages_are_readable(low, known->start) || !pages_are_readable(known->end, high))
        return false;
    *known = (struct range){low, high};
    return true;
}

/* Wrong unwind data, or a coroutine's first frame, can lead off the stack. */
NEVER_INLINE bool walker_probe(struct walker *walker, uintptr_t start, uintptr_t end) {
    start = align_down(start, PAGE_BYTES);
    end = align_up(end, PAGE_BYTES);
    if (start >= end) return false;
    struct range next = walker->other;
    if (start < next.start || end > next.end) {
        if (extend(&walker->readable, start, end)) return true;
        if (!extend(&next, start, end)) {
            if (!pages_are_readable(start, end)) return false;
            next = (struct range){start, end};
        }
    }
    walker->other = walker->readable;
    walker->readable = next;
    return true;
}

ALWAYS_INLINE bool load(struct walker *walker, const struct os_recipe *recipe, size_t count,
                        uintptr_t *values) {
    for (size_t index = 0; index < count; index++) {
        uintptr_t address = evaluate(values, recipe->loads[index]);
        if (!walker_can_read(walker, address, address + sizeof address)) return false;
        memcpy(&values[RECIPE_REGISTERS + index], (void *)address, sizeof address);
    }
    return recipe->leaves_signal ||
           evaluate(values, recipe->registers[RECIPE_STACK_POINTER]) > values[RECIPE_STACK_POINTER];
}

static bool step_with_all_registers(struct walker *walker) {
    const struct os_recipe *recipe =
        recipe_of(rules_find(walker->return_address | RULE_WANTS_RECIPE).step);
    if (!recipe) return false;
    uintptr_t *values = walker->values;
    if (!load(walker, recipe, recipe->load_count, values)) return false;
    walker->return_address = evaluate(values, recipe->return_address);
    uintptr_t top = evaluate(values, recipe->registers[RECIPE_STACK_POINTER]);
    for (unsigned left = recipe->restored; left; left &= left - 1)
        values[__builtin_ctz(left)] = evaluate(values, recipe->registers[__builtin_ctz(left)]);
    values[RECIPE_STACK_POINTER] = top;
    return true;
}

NEVER_INLINE static bool recover_registers(struct walker *walker, const struct cpu_frame *at) {
    if (!walker->return_address || walker->values[RECIPE_STACK_POINTER] > at->stack_pointer)
        walker->return_address = cpu_capture(walker->values);
    for (size_t steps = 0; steps < MAX_STEPS; steps++) {
        if (walker->values[RECIPE_STACK_POINTER] == at->stack_pointer &&
            walker->return_address == at->return_address)
            return true;
        if (!step_with_all_registers(walker)) break;
    }
    walker->return_address = 0;
    return false;
}

bool walker_step_by_recipe(struct walker *walker, struct cpu_frame *at, struct frame_rule rule) {
    if (!rule.frame_bytes) return false;
    const struct os_recipe *recipe = &rules.recipes[rule.frame_bytes];
    uintptr_t values[RECIPE_VALUES];
    if (recipe->needs_saved) {
        if (!recover_registers(walker, at)) return false;
        memcpy(values, walker->values, RECIPE_REGISTERS * sizeof *values);
    }
    values[RECIPE_STACK_POINTER] = at->stack_pointer;
    values[RECIPE_FRAME_POINTER] = at->frame_pointer;
    if (!load(walker, recipe, recipe->main_load_count, values)) return false;
    *at = (struct cpu_frame){evaluate(values, recipe->return_address),
                             evaluate(values, recipe->registers[RECIPE_STACK_POINTER]),
                             evaluate(values, recipe->registers[RECIPE_FRAME_POINTER])};
    return true;
}

bool walker_can_cross(struct walker *walker, struct cpu_frame at) {
    for (size_t steps = 0; at.return_address && cpu_is_user_address(at.return_address); steps++) {
        struct frame_rule rule = rules_find(at.return_address).step;
        if (!rule_is_guess(rule)) return steps && rule.kind != RULE_OUTERMOST;
        /* With no gap on the way, it is the same stack. */
        if (at.frame_pointer % sizeof(void *) ||
            at.frame_pointer - at.stack_pointer > LONGEST_PROBE ||
            !walker_can_read(walker, at.stack_pointer, at.frame_pointer + rule.frame_bytes) ||
            !walker_step(walker, &at, rule))
            break;
    }
    return false;
}
