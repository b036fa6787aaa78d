#include "profile/counts.h"

#include <pthread.h>

#include "profile/sampling.h"
#include "profile/store_file.h"

/* A lone thread's step is a fraction of the peak, which gives the timeline its detail. */
enum { LEAST_STEP = 4 << 10, GREATEST_STEP = 64 << 10, STEPS_IN_PEAK = 128 };

/* A thread uses the common draft at first. One that only frees a block as it ends, after its
 * destructors have run, would never give back a draft of its own. */
enum { COUNTS_BEFORE_OWN_DRAFT = 16 };

THREAD_LOCAL struct counting_thread counting_thread;

static THREAD_LOCAL struct {
    struct tally_draft *own; /* it is counting if counting_thread lacks this */
    unsigned counts;
    bool holds_lock, is_exiting;
} thread;

static struct lock lock;
static pthread_key_t exit_key;
static struct tally_draft *common;
static tally_place spares;
static size_t threads_seen, drafts_owned;

static bool is_busy(void) { return thread.holds_lock || counting_thread.draft != thread.own; }

static void acquire(void) {
    thread.holds_lock = true;
    lock_acquire(&lock);
}

static void release(void) {
    lock_release_stoppable(&lock);
    thread.holds_lock = false;
    os_critical_leave();
}

void counts_lock(void) {
    os_critical_enter();
    counting_thread.draft = NULL;
    acquire();
}

void counts_unlock(void) {
    release();
    counting_thread.draft = thread.own;
    os_critical_leave();
}

bool counts_try_lock(void) {
    if (!store_is_open() || is_busy()) return false;
    counts_lock();
    return true;
}

static void settle(struct tally_draft *draft) {
    store_file_revive();
    tally_settle(the_tally, draft, store_now());
    size_t share = the_tally->history.usage[USAGE_PEAK].bytes / STEPS_IN_PEAK;
    draft->step =
        (int64_t)(drafts_owned > 1 ? GREATEST_STEP : clamp_size(share, LEAST_STEP, GREATEST_STEP));
}

void counts_settle(struct tally_draft *draft) {
    acquire();
    settle(draft);
    release();
}

NEVER_INLINE static tally_place add_site(uint32_t frame, unsigned allocator) {
    bool takes_lock = !thread.holds_lock;
    if (takes_lock) acquire();
    tally_place place = tally_place_of(the_tally, store_site(frame, allocator));
    if (takes_lock) release();
    return place;
}

struct tally_line *counts_new_line(struct tally_draft *draft, uint32_t frame, unsigned allocator) {
    tally_place site = store_find_site(frame);
    if (UNLIKELY(!site)) site = add_site(frame, allocator);
    __builtin_prefetch(tally_at(the_tally, site), 1);
    struct tally_line *line = &draft->lines[draft->count];
    *counts_hint(draft, frame) = (uint8_t)draft->count++;
    line->key = frame + 1;
    line->site = site;
    return line;
}

/* Each draft hides up to a step, and the one being settled may be two steps past its high. */
static void widen_error(void) {
    uint64_t *error = &the_tally->history.error_bytes;
    if (threads_seen > 1) *error = max_size(*error, (drafts_owned + 1) * GREATEST_STEP);
}

static void put_among_spares(struct tally_draft *draft) {
    draft->next_spare = spares;
    spares = tally_place_of(the_tally, draft);
}

static struct tally_draft *take_draft(void) {
    struct tally_draft *draft =
        spares ? tally_at(the_tally, spares) : store_add(TALLY_DRAFT, sizeof *draft);
    if (!draft) return NULL;
    spares = draft->next_spare;
    drafts_owned++;
    widen_error();
    return draft;
}

static void on_thread_exit(UNUSED void *unused) {
    thread.is_exiting = true;
    if (!thread.own || !counts_try_lock()) return;
    settle(thread.own);
    put_among_spares(thread.own);
    thread.own = NULL;
    drafts_owned--;
    counts_unlock();
}

/* A sampled block's site gets what the block stands for. The unknown site makes up the difference,
 * so that the totals stay exact. */
static bool write_weighed(struct tally_draft *draft, uintptr_t token, uint32_t frame,
                          unsigned allocator, size_t size, enum count_kind kind) {
    struct snapshot_amount rest = {size, 1};
    if (frame) {
        struct snapshot_amount weighed =
            sampling_amount(sampling_weight(process_options.sample, size), size, token);
        counts_write(draft, frame, allocator, weighed, kind);
        amount_add(&rest, amount_negated(weighed));
    }
    if (rest.bytes | rest.blocks) counts_write(draft, NO_FRAME, 0, rest, kind);
    return counts_move(draft, size, kind);
}

void counts_add_slowly(uintptr_t token, uint32_t frame, unsigned allocator, size_t size,
                       enum count_kind kind) {
    if (!store_is_claimed() || is_busy()) return;
    if (thread.own) {
        counting_thread.draft = NULL;
        COMPILER_BARRIER();
        if (write_weighed(thread.own, token, frame, allocator, size, kind))
            counts_settle(thread.own);
        COMPILER_BARRIER();
        counting_thread.draft = thread.own;
        return;
    }
    counts_lock();
    threads_seen += !thread.counts;
    widen_error();
    write_weighed(common, token, frame, allocator, size, kind);
    settle(common);
    bool is_due = ++thread.counts % COUNTS_BEFORE_OWN_DRAFT == 0 && !thread.is_exiting;
    if (is_due) thread.own = take_draft();
    counts_unlock();
    if (is_due) pthread_setspecific(exit_key, &thread); /* may allocate */
}

void counts_add_estimate(uint32_t frame, unsigned allocator, struct snapshot_amount amount,
                         enum count_kind kind) {
    if (!counts_try_lock()) return;
    counts_write(common, frame, allocator, amount, kind);
    counts_move(common, amount.bytes, kind);
    settle(common);
    if (kind == COUNT_RECLAIMED)
        tally_add(the_tally, store_site(frame, allocator), USAGE_RECLAIMED, amount, 0);
    counts_unlock();
}

void counts_adopt(void) {
    if (!counts_try_lock()) return;
    tally_settle_all(the_tally, 0);
    spares = 0;
    for (struct tally_draft *draft = NULL; (draft = tally_next(the_tally, draft, TALLY_DRAFT));)
        if (draft != common && draft != thread.own) put_among_spares(draft);
    threads_seen = thread.counts != 0;
    drafts_owned = thread.own != NULL;
    the_tally->history.error_bytes = 0;
    store_restart();
    counts_unlock();
}

bool counts_prepare(void) {
    bool is_ready =
        store_prepare() && (common = store_add(TALLY_DRAFT, sizeof *common)) &&
        (process_options.mode != MODE_AUDIT || pthread_key_create(&exit_key, on_thread_exit) == 0);
    if (!is_ready) the_tally = NULL;
    return is_ready;
}
