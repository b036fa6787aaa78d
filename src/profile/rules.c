#include "profile/rules.h"

#include "os/area.h"
#include "profile/modules.h"

enum { SET_COUNT = 1 << RULE_SET_BITS };

struct rules rules;

bool rules_prepare(void) {
    rules.sets = os_area_grow(AREA_RULES, SET_COUNT * sizeof *rules.sets);
    return rules.sets != NULL;
}

static void store(struct rule_entry *entry, struct rule_entry value) {
    STORE(entry->check, value.check);
    STORE(entry->bits, value.bits);
}

union rule rules_learn(uintptr_t return_address) {
    union rule rule = {.step = {.kind = RULE_OUTERMOST}};
    lock_acquire(&sites_lock);
    unsigned module = modules_find(return_address - 1);
    /* Generated code is not remembered, since nothing would tell us when it goes. */
    if (module != NO_MODULE) {
        rule.step = os_unwind_rule(return_address - 1);
        rule.step.module = (uint16_t)module;
        struct rule_entry *set = rules_set(return_address);
        for (size_t way = RULE_WAYS - 1; way; way--) store(&set[way], set[way - 1]);
        store(set, (struct rule_entry){return_address ^ rule.bits, rule.bits});
    }
    lock_release(&sites_lock);
    return rule;
}

/* The loader holds its lock, so nothing else is loaded at those addresses before this is done. */
void rules_note_unloaded(uintptr_t link_map) {
    lock_acquire(&sites_lock);
    modules_note_unloaded(link_map);
    for (size_t set = 0; set < SET_COUNT; set++) {
        for (struct rule_entry *entry = rules.sets[set]; entry < rules.sets[set] + RULE_WAYS;
             entry++) {
            unsigned module = (union rule){.bits = entry->bits}.step.module;
            if (module != NO_MODULE && !modules[module].link_map)
                store(entry, (struct rule_entry){0});
        }
    }
    STORE(rules.era, rules.era + 1);
    lock_release(&sites_lock);
}
