/* A thread's commonest stacks, each as the words of it that a walk would read. If they are all
 * there again, so is the stack. They are compared in the order of a walk, so none is read that a
 * walk would not read; but no address depends on a load, and no rule or frame is looked up. */
#pragma once

#include "profile/frames.h"

enum { SHORTCUT_SET_BITS = 8, SHORTCUT_WAYS = 8, SHORTCUT_WORDS = 7 * 1024 };

/* A check has what a word of the stack must hold, above its index from the stack pointer. */
enum { CHECK_INDEX_BITS = 16 };

struct __attribute__((may_alias)) shortcut {
    struct cpu_frame start; /* its frame pointer is 0 unless it matters */
    uint32_t site, count;
    uint64_t checks[];
};

struct shortcuts {
    size_t used; /* of the words; the first is not, so that 0 is no place */
    uint16_t sets[1 << SHORTCUT_SET_BITS][SHORTCUT_WAYS]; /* places in the words, then zeros */
    uint64_t words[SHORTCUT_WORDS];
};

ALWAYS_INLINE uint16_t *shortcuts_set(struct shortcuts *all, const struct cpu_frame *start) {
    return all
        ->sets[hash_bits(start->return_address + (start->stack_pointer << 20), SHORTCUT_SET_BITS)];
}

ALWAYS_INLINE bool shortcut_holds(const struct shortcut *shortcut, const struct cpu_frame *start) {
    if (shortcut->start.stack_pointer != start->stack_pointer ||
        shortcut->start.return_address != start->return_address ||
        (shortcut->start.frame_pointer && shortcut->start.frame_pointer != start->frame_pointer))
        return false;
    const uintptr_t *stack = (const uintptr_t *)start->stack_pointer;
    const uint64_t *check = shortcut->checks, *end = check + shortcut->count;
    /* Checks come in pairs. */
    do {
        if (stack[(uint16_t)check[0]] != check[0] >> CHECK_INDEX_BITS ||
            stack[(uint16_t)check[1]] != check[1] >> CHECK_INDEX_BITS)
            return false;
    } while ((check += 2) < end);
    return true;
}

/* Returns NO_FRAME if none holds. */
ALWAYS_INLINE uint32_t shortcuts_find(struct shortcuts *all, const struct cpu_frame *start) {
    const uint16_t *set = shortcuts_set(all, start);
    for (size_t way = 0; way < SHORTCUT_WAYS && set[way]; way++) {
        const struct shortcut *shortcut = (const void *)&all->words[set[way]];
        if (shortcut_holds(shortcut, start)) return shortcut->site;
    }
    return NO_FRAME;
}
