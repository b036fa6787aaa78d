/* Counts each block on its thread's draft of the tally: see base/tally.h. */
#pragma once

#include "os/lock.h"
#include "os/process.h"
#include "profile/frames.h"
#include "profile/origin.h"
#include "profile/store.h"

/* Call before the first block. */
bool counts_prepare(void);

/* The last in the order of locks. A signal handler that interrupts its holder counts nothing. */
void counts_lock(void);
void counts_unlock(void);

/* Takes the lock, if there is a tally and this thread can use it now. */
bool counts_try_lock(void);

/* In a forked child: history starts again from what was inherited. */
void counts_adopt(void);

enum count_kind { COUNT_ALLOCATED, COUNT_FREED, COUNT_TEMPORARY, COUNT_RECLAIMED, COUNT_RESTORED };

/* For a sample, outside audit mode. It takes the lock. */
void counts_add_estimate(uint32_t frame, unsigned allocator, struct snapshot_amount amount,
                         enum count_kind kind);

/* A block's token is the complement of its address, so that no copy of it keeps the block alive. */
struct counting_thread {
    struct tally_draft *draft; /* NULL while it has none, and while it is counting */
    uintptr_t latest;          /* the token of the block that it last allocated */
};

INTERNAL THREAD_LOCAL struct counting_thread counting_thread;

void counts_add_slowly(uintptr_t token, uint32_t frame, unsigned allocator, size_t size,
                       enum count_kind kind);
struct tally_line *counts_new_line(struct tally_draft *draft, uint32_t frame, unsigned allocator);
void counts_settle(struct tally_draft *draft);

ALWAYS_INLINE uint8_t *counts_hint(struct tally_draft *draft, uint32_t frame) {
    return &draft->hints[frame % COUNT_OF(draft->hints)];
}

ALWAYS_INLINE void counts_write(struct tally_draft *draft, uint32_t frame, unsigned allocator,
                                struct snapshot_amount amount, enum count_kind kind) {
    struct tally_line *line = &draft->lines[*counts_hint(draft, frame)];
    if (UNLIKELY(line->key != frame + 1)) line = counts_new_line(draft, frame, allocator);
    if (line->seen_high != draft->high) {
        line->seen_high = draft->high;
        line->at_high = line->in_use;
    }
    bool is_gain = kind == COUNT_ALLOCATED || kind == COUNT_RESTORED;
    amount_add(&line->in_use, is_gain ? amount : amount_negated(amount));
    if (kind == COUNT_ALLOCATED) amount_add(&line->allocated, amount);
    if (kind == COUNT_TEMPORARY) amount_add(&line->temporary, amount);
}

/* Returns whether the draft must be settled. One line is kept spare, for a sampled block. */
ALWAYS_INLINE bool counts_move(struct tally_draft *draft, size_t size, enum count_kind kind) {
    bool is_gain = kind == COUNT_ALLOCATED || kind == COUNT_RESTORED;
    int64_t net = draft->net += is_gain ? (int64_t)size : -(int64_t)size;
    if (is_gain && net > draft->high) draft->high = net;
    return (is_gain ? net : -net) > draft->step || draft->count >= DRAFT_LINES - 1;
}

/* The rest need a critical section. */

ALWAYS_INLINE void counts_add(uintptr_t token, uint32_t frame, unsigned allocator, size_t size,
                              enum count_kind kind) {
    struct tally_draft *draft = counting_thread.draft;
    if (UNLIKELY(!draft || !store_is_claimed() || (process_options.sample && frame))) {
        counts_add_slowly(token, frame, allocator, size, kind);
        return;
    }
    counting_thread.draft = NULL;
    COMPILER_BARRIER();
    counts_write(draft, frame, allocator, (struct snapshot_amount){size, 1}, kind);
    if (UNLIKELY(counts_move(draft, size, kind))) counts_settle(draft);
    COMPILER_BARRIER();
    counting_thread.draft = draft;
}

ALWAYS_INLINE void counts_allocated(uintptr_t start, struct origin origin, size_t size) {
    if (UNLIKELY(origin.site == FRAME_OWN)) return;
    counting_thread.latest = ~start;
    counts_add(~start, origin.site, origin.allocator, size, COUNT_ALLOCATED);
}

ALWAYS_INLINE void counts_freed(uintptr_t start, struct origin origin, size_t size) {
    if (UNLIKELY(origin.site == FRAME_OWN)) return;
    bool is_temporary = counting_thread.latest == ~start;
    if (is_temporary) counting_thread.latest = 0;
    if (is_temporary)
        counts_add(~start, origin.site, origin.allocator, size, COUNT_TEMPORARY);
    else
        counts_add(~start, origin.site, origin.allocator, size, COUNT_FREED);
}
