#include "profile/trace.h"

#include "os/memory.h"
#include "profile/frames.h"
#include "profile/rules.h"

/* The part of a stack that is known to be readable grows by at most this much at once. */
#define LONGEST_PROBE (256 * KIB)

struct step {
    struct cpu_frame at;
    union rule rule;
    uint32_t site; /* of the stack from here outward */
};

struct trace {
    size_t era, depth;
    uintptr_t readable_start, readable_end;
    struct step last[TRACE_MAX_DEPTH];      /* outermost first */
    struct step fresh[TRACE_MAX_DEPTH + 1]; /* innermost first */
};

size_t trace_bytes(void) { return sizeof(struct trace); }

void trace_init(struct trace *trace) {
    trace->era = trace->depth = trace->readable_start = trace->readable_end = 0;
}

static bool pages_are_readable(uintptr_t start, uintptr_t end) {
    for (; start < end; start += PAGE_BYTES)
        if (!os_memory_is_readable(start)) return false;
    return true;
}

/* Wrong unwind data, or a coroutine's first frame, can lead off the stack. */
NEVER_INLINE static bool probe(struct trace *trace, uintptr_t start, uintptr_t end) {
    start = align_down(start, PAGE_BYTES);
    end = align_up(end, PAGE_BYTES);
    uintptr_t low = min_size(start, trace->readable_start),
              high = max_size(end, trace->readable_end);
    bool adjoins = high - low - (trace->readable_end - trace->readable_start) <= LONGEST_PROBE &&
                   pages_are_readable(low, trace->readable_start) &&
                   pages_are_readable(trace->readable_end, high);
    if (!adjoins && (start >= end || !pages_are_readable(start, end))) return false;
    trace->readable_start = adjoins ? low : start;
    trace->readable_end = adjoins ? high : end;
    return true;
}

ALWAYS_INLINE uintptr_t word_below(uintptr_t address, size_t depth) {
    return *(const uintptr_t *)(address - depth);
}

ALWAYS_INLINE size_t deepest_read(struct os_frame_rule rule) {
    return max_size(rule.frame_pointer_depth, CPU_RETURN_ADDRESS_DEPTH);
}

ALWAYS_INLINE bool step_out(struct trace *trace, struct cpu_frame *at, struct os_frame_rule rule) {
    uintptr_t top = rule.frame_bytes +
                    (rule.kind == RULE_FROM_STACK_POINTER ? at->stack_pointer : at->frame_pointer);
    uintptr_t lowest = top - deepest_read(rule);
    if (UNLIKELY(rule.kind == RULE_IRREGULAR || top <= at->stack_pointer)) return false;
    if (UNLIKELY(lowest < trace->readable_start || top > trace->readable_end) &&
        !probe(trace, lowest, top))
        return false;
    at->stack_pointer = top;
    at->return_address = word_below(top, CPU_RETURN_ADDRESS_DEPTH);
    if (rule.frame_pointer_depth) at->frame_pointer = word_below(top, rule.frame_pointer_depth);
    return true;
}

/* Follows the last trace outward from `step`, reading just what a walk would read. Returns NULL if
 * the stack agrees to the end, or else the step whose caller has changed. */
ALWAYS_INLINE const struct step *find_change(const struct trace *trace, const struct step *step,
                                             uintptr_t frame_pointer) {
    for (; step > trace->last; step--) {
        const struct cpu_frame *caller = &step[-1].at;
        struct os_frame_rule rule = step->rule.step;
        if (((rule.kind == RULE_FROM_FRAME_POINTER) & (frame_pointer != step->at.frame_pointer)) ||
            word_below(caller->stack_pointer, CPU_RETURN_ADDRESS_DEPTH) != caller->return_address)
            return step;
        uintptr_t saved = word_below(caller->stack_pointer, deepest_read(rule));
        frame_pointer = rule.frame_pointer_depth ? saved : frame_pointer;
    }
    return NULL;
}

ALWAYS_INLINE uint32_t intern(uint32_t caller, const struct step *step) {
    uintptr_t address = step->at.return_address;
    return address ? frames_intern(caller, place_of(step->rule.step.module, address - 1)) : caller;
}

/* The stack is the first `kept` steps of the last trace, and `count` fresh ones. */
NEVER_INLINE static uint32_t intern_cut(const struct trace *trace, size_t kept, size_t count) {
    uint32_t site = FRAME_OMITTED;
    for (size_t depth = TRACE_CUT_DEPTH; depth--;)
        site = intern(site, depth < count ? &trace->fresh[depth]
                                          : &trace->last[kept - 1 - (depth - count)]);
    return site;
}

uint32_t trace_site(struct trace *trace, const struct cpu_frame *start) {
    if (UNLIKELY(trace->era != LOAD(rules.era))) {
        trace->era = LOAD(rules.era);
        trace->depth = 0;
    }
    struct cpu_frame at = *start;
    while (UNLIKELY(modules_is_own(at.return_address)))
        if (!step_out(trace, &at, rules_find(at.return_address).step))
            return trace_site_slowly(trace);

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
        union rule rule = at.return_address ? rules_find(at.return_address)
                                            : (union rule){.step = {.kind = RULE_OUTERMOST}};
        trace->fresh[count].at = at;
        trace->fresh[count++].rule = rule;
        if (rule.step.kind == RULE_OUTERMOST || count > TRACE_MAX_DEPTH) {
            kept = 0;
            break;
        }
        if (!step_out(trace, &at, rule.step)) return trace_site_slowly(trace);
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
    if (!walk->count && modules_is_own(frame->code)) return true;
    struct step *step = &walk->steps[walk->count++];
    step->at.return_address = frame->code + 1;
    step->rule.step.module = (uint16_t)modules_find(frame->code);
    return walk->count <= TRACE_MAX_DEPTH;
}

NEVER_INLINE uint32_t trace_site_slowly(struct trace *trace) {
    struct slow_walk walk = {trace->fresh, 0};
    /* The lock also keeps a fork from copying one of libunwind's while it is held. */
    lock_acquire(&sites_lock);
    os_unwind_self(note_frame, &walk);
    lock_release(&sites_lock);
    if (walk.count > TRACE_MAX_DEPTH) return intern_cut(trace, 0, walk.count);
    uint32_t site = NO_FRAME;
    while (walk.count--) site = intern(site, &trace->fresh[walk.count]);
    return site;
}
