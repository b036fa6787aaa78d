#include "profile/trace.h"

#include "profile/frames.h"
#include "profile/walker.h"

struct step {
    struct cpu_frame at;
    union rule rule;
    uint32_t site; /* of the stack from here outward */
};

struct trace {
    size_t era, depth;
    struct walker walker;
    struct step last[TRACE_MAX_DEPTH];      /* outermost first */
    struct step fresh[TRACE_MAX_DEPTH + 1]; /* innermost first */
};

size_t trace_bytes(void) { return sizeof(struct trace); }

void trace_init(struct trace *trace) {
    trace->era = trace->depth = 0;
    trace->walker = (struct walker){0};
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

uint32_t trace_site(struct trace *trace, const struct cpu_frame *start) {
    if (UNLIKELY(trace->era != LOAD(rules.era))) {
        trace->era = LOAD(rules.era);
        trace->depth = 0;
    }
    struct cpu_frame at = *start;
    if (!leave_own_frames(trace, &at)) return trace_site_slowly(trace);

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
    return site;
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
