#include "profile/trace.h"

#include <string.h>

#include "heap/metadata.h"
#include "profile/shortcuts.h"
#include "profile/walker.h"

struct step {
    struct cpu_frame at;
    union rule rule;
    uint32_t site; /* of the stack from here outward */
};

/* So seldom does a walk leave a shortcut, which favours the common stacks and costs others little.
 */
enum { WALKS_PER_SHORTCUT = 31 };

/* On average, at most. A realigned frame takes so many. */
enum { CHECKS_PER_FRAME = 3 };

enum { KNOWN_CALL_BITS = 8 };

struct trace {
    size_t era, depth, walks;
    struct walker walker;
    struct known_call {
        uintptr_t return_address;
        uint32_t site;
    } calls[1 << KNOWN_CALL_BITS];
    struct shortcuts *shortcuts;            /* NULL until there is one */
    struct step last[TRACE_MAX_DEPTH];      /* outermost first */
    struct step fresh[TRACE_MAX_DEPTH + 1]; /* innermost first */
};

NEVER_INLINE static void forget(struct trace *trace) {
    trace->era = LOAD(rules.era);
    trace->depth = trace->walks = 0;
    if (trace->shortcuts) metadata_free(trace->shortcuts, sizeof *trace->shortcuts);
    trace->shortcuts = NULL;
    memset(trace->calls, 0, sizeof trace->calls);
}

struct trace *trace_new(void) {
    struct trace *trace = metadata_allocate(sizeof *trace);
    if (!trace) return NULL;
    trace->walker = (struct walker){0};
    trace->shortcuts = NULL;
    forget(trace);
    return trace;
}

void trace_delete(struct trace *trace) {
    if (!trace) return;
    forget(trace);
    metadata_free(trace, sizeof *trace);
}

/* Follows the last trace outward from `step`, reading just what a walk would read. Returns NULL if
 * the stack agrees to the end, or else the step whose caller has changed. */
ALWAYS_INLINE const struct step *find_change(struct trace *trace, const struct step *step,
                                             uintptr_t frame_pointer) {
    for (; step > trace->last; step--) {
        const struct cpu_frame *caller = &step[-1].at;
        struct frame_rule rule = step->rule.step;
        if (UNLIKELY(rule.kind == RULE_BY_RECIPE)) {
            struct cpu_frame at = {step->at.return_address, step->at.stack_pointer, frame_pointer};
            if (!walker_step_by_recipe(&trace->walker, &at, rule) ||
                at.stack_pointer != caller->stack_pointer ||
                at.return_address != caller->return_address)
                return step;
            frame_pointer = at.frame_pointer;
            continue;
        }
        if (((rule.kind == RULE_FROM_FRAME_POINTER) & (frame_pointer != step->at.frame_pointer)) ||
            word_below(caller->stack_pointer, CPU_RETURN_ADDRESS_DEPTH) != caller->return_address)
            return step;
        uintptr_t saved = word_below(caller->stack_pointer, deepest_read(rule));
        frame_pointer = rule.frame_pointer_depth ? saved : frame_pointer;
    }
    if (LIKELY(step->rule.step.module != NO_MODULE)) return NULL;
    struct cpu_frame at = {step->at.return_address, step->at.stack_pointer, frame_pointer};
    return walker_can_cross(&trace->walker, at) ? step : NULL;
}

ALWAYS_INLINE uint32_t intern(uint32_t caller, const struct step *step) {
    uintptr_t address = step->at.return_address;
    if (UNLIKELY(!address || os_is_own_address(address))) return caller;
    return frames_intern(caller, place_of(step->rule.step.module, address - 1));
}

/* The stack is the first `kept` steps of the last trace, and `count` fresh ones. */
NEVER_INLINE static uint32_t intern_cut(const struct trace *trace, size_t kept, size_t count) {
    uint32_t site = FRAME_OMITTED;
    for (size_t depth = TRACE_CUT_DEPTH; depth--;)
        site = intern(site, depth < count ? &trace->fresh[depth]
                                          : &trace->last[kept - 1 - (depth - count)]);
    return site;
}

ALWAYS_INLINE bool leave_own_frames(struct trace *trace, struct cpu_frame *at) {
    walker_begin(&trace->walker);
    while (UNLIKELY(os_is_own_address(at->return_address)))
        if (!walker_step(&trace->walker, at, rules_find(at->return_address).step)) return false;
    return true;
}

void trace_find_caller(struct trace *trace, struct cpu_frame *at) { leave_own_frames(trace, at); }

uint32_t trace_call_alone(struct trace *trace, uintptr_t return_address) {
    if (UNLIKELY(trace->era != LOAD(rules.era))) forget(trace);
    struct known_call *call = &trace->calls[hash_bits(return_address, KNOWN_CALL_BITS)];
    if (UNLIKELY(call->return_address != return_address)) {
        uint64_t place = place_of(rules_find(return_address).step.module, return_address - 1);
        *call = (struct known_call){return_address, frames_intern(FRAME_OMITTED, place)};
    }
    return call->site;
}

/* A shortcut in the making. Each value of a recipe has a source: the address of the word that it
 * comes from, or one of these. That word is checked only once the way outward depends on it. */
enum { SOURCE_UNKNOWN, SOURCE_CHECKED, SOURCE_FIRST_FRAME_POINTER };

struct proof {
    struct shortcut *shortcut;
    size_t room;
    uintptr_t values[RECIPE_VALUES], sources[RECIPE_VALUES];
};

/* The walk that has just ended has read this word. */
ALWAYS_INLINE bool add_check(struct proof *proof, uintptr_t address, uintptr_t *value) {
    struct shortcut *shortcut = proof->shortcut;
    size_t index = (address - shortcut->start.stack_pointer) / sizeof address;
    if (index > UINT16_MAX || address % sizeof address || shortcut->count == proof->room)
        return false;
    *value = word_below(address, 0);
    shortcut->checks[shortcut->count++] = *value << CHECK_INDEX_BITS | index;
    return cpu_is_user_address(*value);
}

ALWAYS_INLINE bool depend_on(struct proof *proof, int32_t value) {
    uintptr_t source = proof->sources[value];
    proof->sources[value] = SOURCE_CHECKED;
    if (source == SOURCE_FIRST_FRAME_POINTER)
        return (proof->shortcut->start.frame_pointer = proof->values[value]) != 0;
    return source == SOURCE_CHECKED ||
           (source != SOURCE_UNKNOWN && add_check(proof, source, &proof->values[value]));
}

static bool comes_to(struct proof *proof, struct os_term term, uintptr_t expected) {
    return depend_on(proof, term.value) && evaluate(proof->values, term) == expected;
}

ALWAYS_INLINE bool prove_plain_step(struct proof *proof, const struct step *step) {
    struct frame_rule rule = step->rule.step;
    uintptr_t top = step[-1].at.stack_pointer, return_address;
    if (rule.kind == RULE_FROM_FRAME_POINTER && !depend_on(proof, RECIPE_FRAME_POINTER))
        return false;
    if (rule.frame_pointer_depth)
        proof->sources[RECIPE_FRAME_POINTER] = top - rule.frame_pointer_depth;
    return add_check(proof, top - CPU_RETURN_ADDRESS_DEPTH, &return_address) &&
           return_address == step[-1].at.return_address;
}

/* `is_whole` follows every saved register, as the walker's second walk has done. */
static bool prove_step_by_recipe(struct proof *proof, const struct step *step, bool is_whole) {
    const struct os_recipe *recipe = recipe_of(
        is_whole ? rules_find(step->at.return_address | RULE_WANTS_RECIPE).step : step->rule.step);
    if (!recipe) return false;
    proof->values[RECIPE_STACK_POINTER] = step->at.stack_pointer;
    for (size_t load = 0; load < (is_whole ? recipe->load_count : recipe->main_load_count);
         load++) {
        if (!depend_on(proof, recipe->loads[load].value)) return false;
        proof->sources[RECIPE_REGISTERS + load] = evaluate(proof->values, recipe->loads[load]);
    }
    if (!comes_to(proof, recipe->registers[RECIPE_STACK_POINTER], step[-1].at.stack_pointer) ||
        !comes_to(proof, recipe->return_address, step[-1].at.return_address))
        return false;
    for (unsigned left = recipe->restored; left; left &= left - 1) {
        int saved = __builtin_ctz(left);
        struct os_term term = recipe->registers[saved];
        bool is_known = !term.constant && (is_whole || saved == RECIPE_FRAME_POINTER);
        proof->sources[saved] = is_known ? proof->sources[term.value] : SOURCE_UNKNOWN;
        proof->values[saved] = proof->values[term.value];
    }
    return true;
}

/* The outermost step of the last trace that needs a saved register, or else its innermost. */
static const struct step *end_of_second_walk(const struct trace *trace) {
    const struct step *step = trace->last;
    for (; step < &trace->last[trace->depth - 1]; step++) {
        const struct os_recipe *recipe = recipe_of(step->rule.step);
        if (recipe && recipe->needs_saved) break;
    }
    return step;
}

/* Of the last trace. Generated code gets none, since nothing would tell us when it goes. */
NEVER_INLINE static void add_shortcut(struct trace *trace, const struct cpu_frame *start) {
    struct shortcuts *all = trace->shortcuts ?: metadata_allocate(sizeof *all);
    if (!all) return;
    const size_t head = sizeof(struct shortcut) / sizeof *all->words;
    const size_t room = CHECKS_PER_FRAME * trace->depth;
    if (!trace->shortcuts || all->used + head + room + 1 > SHORTCUT_WORDS) {
        memset(all->sets, 0, sizeof all->sets);
        all->used = 1;
        trace->shortcuts = all;
    }
    const struct step *step = &trace->last[trace->depth - 1], *end = end_of_second_walk(trace);
    struct shortcut *shortcut = (void *)&all->words[all->used];
    *shortcut = (struct shortcut){{start->return_address, start->stack_pointer, 0}, step->site, 0};
    struct proof proof = {shortcut, room, .values[RECIPE_FRAME_POINTER] = start->frame_pointer,
                          .sources = {[RECIPE_STACK_POINTER] = SOURCE_CHECKED,
                                      [RECIPE_FRAME_POINTER] = SOURCE_FIRST_FRAME_POINTER}};
    for (; step > trace->last; step--) {
        bool is_plain = step <= end && step->rule.step.kind != RULE_BY_RECIPE;
        if (step->rule.step.module == NO_MODULE ||
            !(is_plain ? prove_plain_step(&proof, step)
                       : prove_step_by_recipe(&proof, step, step > end)))
            return;
    }
    if (step->rule.step.module == NO_MODULE || !shortcut->count) return;
    shortcut->checks[shortcut->count] = shortcut->checks[shortcut->count - 1];
    uint16_t *set = shortcuts_set(all, start);
    memmove(set + 1, set, (SHORTCUT_WAYS - 1) * sizeof *set);
    *set = (uint16_t)all->used;
    all->used += head + align_up(shortcut->count, 2);
}

/* A run of generated frames is judged as a whole, at the first of them. */
ALWAYS_INLINE union rule rule_of(struct trace *trace, const struct cpu_frame *at, size_t count) {
    const union rule outermost = {.step = {.kind = RULE_OUTERMOST}};
    if (!at->return_address) return outermost;
    union rule rule = rules_find(at->return_address);
    if (LIKELY(rule.step.module != NO_MODULE) ||
        (count && rule_is_guess(trace->fresh[count - 1].rule.step)))
        return rule;
    return walker_can_cross(&trace->walker, *at) ? rule : outermost;
}

NEVER_INLINE static uint32_t site_by_walking(struct trace *trace, const struct cpu_frame *start) {
    struct cpu_frame at = *start;
    walker_begin(&trace->walker);
    /* Only the first `kept` steps of the last trace may still be part of this one. */
    size_t kept = trace->depth, count = 0;
    for (;;) {
        while (kept && trace->last[kept - 1].at.stack_pointer < at.stack_pointer) kept--;
        const struct step *old = &trace->last[kept ? kept - 1 : 0];
        if (kept && old->at.stack_pointer == at.stack_pointer &&
            old->at.return_address == at.return_address) {
            const struct step *change = find_change(trace, old, at.frame_pointer);
            if (!change) break;
            kept = (size_t)(change - trace->last);
        }
        union rule rule = rule_of(trace, &at, count);
        trace->fresh[count].at = at;
        trace->fresh[count++].rule = rule;
        if (rule.step.kind == RULE_OUTERMOST || count > TRACE_MAX_DEPTH) {
            kept = 0;
            break;
        }
        if (!walker_step(&trace->walker, &at, rule.step)) return trace_site_slowly(trace);
    }
    if (UNLIKELY(kept + count > TRACE_MAX_DEPTH)) return intern_cut(trace, kept, count);

    uint32_t site = kept ? trace->last[kept - 1].site : NO_FRAME;
    for (; count--; kept++) {
        trace->last[kept].at = trace->fresh[count].at;
        trace->last[kept].rule = trace->fresh[count].rule;
        trace->last[kept].site = site = intern(site, &trace->fresh[count]);
    }
    trace->depth = kept;
    if (UNLIKELY(++trace->walks == WALKS_PER_SHORTCUT)) {
        trace->walks = 0;
        add_shortcut(trace, start);
    }
    return site;
}

NEVER_INLINE static uint32_t site_past_own_frames(struct trace *trace, struct cpu_frame at) {
    return leave_own_frames(trace, &at) ? trace_site(trace, &at) : trace_site_slowly(trace);
}

uint32_t trace_site(struct trace *trace, const struct cpu_frame *start) {
    if (UNLIKELY(os_is_own_address(start->return_address)))
        return site_past_own_frames(trace, *start);
    if (UNLIKELY(trace->era != LOAD(rules.era))) forget(trace);
    uint32_t site = trace->shortcuts ? shortcuts_find(trace->shortcuts, start) : NO_FRAME;
    return site ?: site_by_walking(trace, start);
}

struct slow_walk {
    struct step *steps;
    size_t count;
};

static bool note_frame(const struct os_frame *frame, void *argument) {
    struct slow_walk *walk = argument;
    if (!walk->count && os_is_own_address(frame->code)) return true;
    struct step *step = &walk->steps[walk->count++];
    step->at = (struct cpu_frame){frame->code + 1, frame->stack_pointer,
                                  frame->saved[CPU_FRAME_POINTER_INDEX]};
    step->rule.step.module = (uint16_t)modules_find(frame->code);
    return walk->count <= TRACE_MAX_DEPTH;
}

NEVER_INLINE uint32_t trace_site_slowly(struct trace *trace) {
    struct slow_walk walk = {trace->fresh, 0};
    struct cpu_frame at;
    for (const struct cpu_frame *from = NULL;; from = &at) {
        /* The lock also keeps a fork from copying one of libunwind's while it is held. */
        lock_acquire(&sites_lock);
        os_unwind_self(from, note_frame, &walk);
        lock_release(&sites_lock);
        if (!walk.count || walk.count > TRACE_MAX_DEPTH) break;
        /* libunwind stops at each frame of generated code. */
        at = trace->fresh[walk.count - 1].at;
        if (!walker_can_cross(&trace->walker, at) ||
            !walker_step(&trace->walker, &at, RULE_OF_GENERATED_CODE))
            break;
    }
    if (walk.count > TRACE_MAX_DEPTH) return intern_cut(trace, 0, walk.count);
    uint32_t site = NO_FRAME;
    while (walk.count--) site = intern(site, &trace->fresh[walk.count]);
    return site;
}
