#include "profile/rules.h"

#include <string.h>

#include "os/area.h"

enum { SET_COUNT = 1 << RULE_SET_BITS };

struct rules rules;

bool rules_prepare(void) {
    rules.sets = os_area_grow(AREA_RULES, SET_COUNT * sizeof *rules.sets);
    rules.recipes = os_area_start(AREA_RECIPES);
    return rules.sets != NULL;
}

static void store(struct rule_entry *entry, struct rule_entry value) {
    STORE(entry->check, value.check);
    __atomic_store_n(&entry->bits, value.bits, __ATOMIC_RELEASE); /* after its recipe */
}

/* Returns 0 if there is no room. Frames come in few shapes, so the list stays short. */
static uint32_t number_recipe(const struct os_recipe *recipe) {
    for (uint32_t number = 1; number <= rules.recipe_count; number++)
        if (memcmp(&rules.recipes[number], recipe, sizeof *recipe) == 0) return number;
    if (!os_area_grow(AREA_RECIPES, (rules.recipe_count + 2) * sizeof *recipe)) return 0;
    rules.recipes[++rules.recipe_count] = *recipe;
    return (uint32_t)rules.recipe_count;
}

static struct frame_rule rule_by_recipe(uintptr_t code) {
    struct os_recipe recipe;
    return (struct frame_rule){os_unwind_learn_whole(code, &recipe) ? number_recipe(&recipe) : 0,
                               RULE_BY_RECIPE, 0, 0};
}

/* How far below the caller's stack pointer a term is loaded from, or 0 if it is not. */
static int64_t depth_of(const struct os_recipe *recipe, struct os_term term) {
    if (term.value < RECIPE_REGISTERS || term.constant) return 0;
    struct os_term top = recipe->registers[RECIPE_STACK_POINTER],
                   place = recipe->loads[term.value - RECIPE_REGISTERS];
    return place.value == top.value ? (int64_t)top.constant - place.constant : 0;
}

static struct frame_rule rule_at(uintptr_t code) {
    struct os_recipe recipe;
    enum os_learning learnt = os_unwind_learn(code, &recipe);
    if (learnt != LEARNT_RECIPE)
        return (struct frame_rule){.kind = learnt == LEARNT_OUTERMOST ? RULE_OUTERMOST
                                                                      : RULE_BY_RECIPE};
    struct os_term top = recipe.registers[RECIPE_STACK_POINTER],
                   frame_pointer = recipe.registers[RECIPE_FRAME_POINTER];
    size_t bytes = (size_t)top.constant, depth = (size_t)depth_of(&recipe, frame_pointer);
    bool from_stack = top.value == RECIPE_STACK_POINTER;
    bool keeps_frame_pointer =
        frame_pointer.value == RECIPE_FRAME_POINTER && !frame_pointer.constant;
    if ((!from_stack && top.value != RECIPE_FRAME_POINTER) || bytes >= GIB ||
        depth_of(&recipe, recipe.return_address) != CPU_RETURN_ADDRESS_DEPTH ||
        (!depth && !keeps_frame_pointer) || depth > min_size(bytes, UINT16_MAX))
        return rule_by_recipe(code);
    return (struct frame_rule){(uint32_t)bytes,
                               from_stack ? RULE_FROM_STACK_POINTER : RULE_FROM_FRAME_POINTER,
                               (uint16_t)depth, 0};
}

union rule rules_learn(uintptr_t return_address) {
    uintptr_t code = (return_address & ~RULE_WANTS_RECIPE) - 1;
    /* Generated code is not remembered, since nothing would tell us when it goes. */
    if (!modules_contain(code)) return (union rule){RULE_OF_GENERATED_CODE};
    union rule rule = {.step = {.kind = RULE_OUTERMOST}};
    lock_acquire(&sites_lock);
    unsigned module = modules_find(code);
    if (module != NO_MODULE) {
        rule.step = return_address & RULE_WANTS_RECIPE ? rule_by_recipe(code) : rule_at(code);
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
