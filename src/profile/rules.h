/* A cache of what libunwind has said about each return address.
 *
 * Readers take no lock. An entry holds its address mixed with its rule, so one that is read in
 * mid-change matches nothing. */
#pragma once

#include "os/unwinder.h"

union rule {
    struct os_frame_rule step;
    uint64_t bits;
};

/* Sixteen thousand entries: the largest programs allocate through about so many calls. */
enum { RULE_SET_BITS = 12, RULE_WAYS = 4 };

struct rule_entry {
    uint64_t check, bits;
};

struct rules {
    struct rule_entry (*sets)[RULE_WAYS];
    size_t era; /* rises when a module is unloaded; rules from an earlier one are void */
};

INTERNAL struct rules rules;

bool rules_prepare(void);

ALWAYS_INLINE struct rule_entry *rules_set(uintptr_t return_address) {
    return rules.sets[hash_bits(return_address, RULE_SET_BITS)];
}

union rule rules_learn(uintptr_t return_address);

/* The address is not 0. */
ALWAYS_INLINE union rule rules_find(uintptr_t return_address) {
    const struct rule_entry *set = rules_set(return_address);
    for (size_t way = 0; way < RULE_WAYS; way++) {
        uint64_t bits = LOAD(set[way].bits);
        if (LIKELY((LOAD(set[way].check) ^ bits) == return_address))
            return (union rule){.bits = bits};
    }
    return rules_learn(return_address);
}

void rules_note_unloaded(uintptr_t link_map);
