/* A cache of what libunwind has said about each return address.
 *
 * Readers take no lock. An entry holds its address mixed with its rule, so one that is read in
 * mid-change matches nothing. */
#pragma once

#include "os/unwinder.h"
#include "profile/modules.h"

enum rule_kind {
    RULE_FROM_STACK_POINTER,
    RULE_FROM_FRAME_POINTER,
    RULE_OUTERMOST, /* or without unwind data */
    RULE_BY_RECIPE, /* `frame_bytes` is the recipe's number, or 0 if only libunwind can step */
};

/* How to get from a frame to its caller's. That one's stack pointer is `frame_bytes` above the
 * register named by the kind. */
struct frame_rule {
    uint32_t frame_bytes : 30, kind : 2;
    uint16_t frame_pointer_depth; /* how far below it the frame pointer was saved, or 0 */
    uint16_t module;
};

/* Code outside any module has no unwind data, but may keep a frame pointer. */
#define RULE_OF_GENERATED_CODE                                                            \
    ((struct frame_rule){2 * sizeof(void *), RULE_FROM_FRAME_POINTER, 2 * sizeof(void *), \
                         NO_MODULE})

ALWAYS_INLINE bool rule_is_guess(struct frame_rule rule) {
    return rule.module == NO_MODULE && rule.kind == RULE_FROM_FRAME_POINTER;
}

/* Added to a return address, asks for a recipe even where a plain rule would do. */
#define RULE_WANTS_RECIPE (UINT64_C(1) << 63)

union rule {
    struct frame_rule step;
    uint64_t bits;
};

/* Sixteen thousand entries: the largest programs allocate through about so many calls. */
enum { RULE_SET_BITS = 12, RULE_WAYS = 4 };

struct rule_entry {
    uint64_t check, bits;
};

struct rules {
    struct rule_entry (*sets)[RULE_WAYS];
    struct os_recipe *recipes; /* each once, and never changed */
    size_t recipe_count;
    size_t era; /* rises when a module is unloaded; rules from an earlier one are void */
};

INTERNAL struct rules rules;

bool rules_prepare(void);

/* Returns NULL if the rule has none. */
ALWAYS_INLINE const struct os_recipe *recipe_of(struct frame_rule rule) {
    return rule.kind == RULE_BY_RECIPE && rule.frame_bytes ? &rules.recipes[rule.frame_bytes]
                                                           : NULL;
}

ALWAYS_INLINE struct rule_entry *rules_set(uintptr_t return_address) {
    return rules.sets[hash_bits(return_address, RULE_SET_BITS)];
}

union rule rules_learn(uintptr_t return_address);

/* The address is not 0. */
ALWAYS_INLINE union rule rules_find(uintptr_t return_address) {
    const struct rule_entry *set = rules_set(return_address);
    for (size_t way = 0; way < RULE_WAYS; way++) {
        uint64_t bits = __atomic_load_n(&set[way].bits, __ATOMIC_ACQUIRE);
        if (LIKELY((LOAD(set[way].check) ^ bits) == return_address))
            return (union rule){.bits = bits};
    }
    return rules_learn(return_address);
}

void rules_note_unloaded(uintptr_t link_map);
