#include "profile/samples.h"

#include "gc/sweep.h"
#include "heap/metadata.h"
#include "heap/shard.h"
#include "os/clock.h"
#include "os/unwinder.h"
#include "profile/counts.h"
#include "profile/rules.h"
#include "profile/sampling.h"
#include "profile/trace.h"
#include "world/pause.h"

/* Other samples hold the pause lock for microseconds. A block does without a stack sooner than wait
 * for anything long. */
#define PATIENCE (20 * MILLISECOND)

static THREAD_LOCAL struct {
    uint64_t seed;
    uintptr_t latest; /* the token of the latest sample, and the count just after it */
    ptrdiff_t latest_count;
} thread;

/* Anything up to two periods, so that no rhythm in the program can keep in step. */
static ptrdiff_t random_gap(void) {
    return (ptrdiff_t)sampling_random_below(&thread.seed, 2 * process_options.sample - 1) + 1;
}

struct search {
    struct cpu_frame caller;
    uint32_t frame;
};

static void find_site(UNUSED const ucontext_t *context, void *argument) {
    struct search *search = argument;
    struct trace *trace = trace_new();
    if (trace) search->frame = trace_site(trace, &search->caller);
    trace_delete(trace);
}

/* As a pause, because the thread's own stack may be too small for libunwind. */
NEVER_INLINE static struct sample *new_sample(uint64_t weight, size_t size, unsigned allocator) {
    struct search search = {CPU_CALLER_FRAME(), NO_FRAME};
    if (os_thread.critical_depth || !os_unwinder_is_loaded()) return NULL;
    pause_try(find_site, &search, PATIENCE);
    struct sample *sample = metadata_allocate(sizeof *sample);
    if (sample)
        *sample = (struct sample){.weight = weight,
                                  .size = size,
                                  .frame = search.frame,
                                  .allocator = allocator % (1U << ORIGIN_ALLOCATOR_BITS)};
    return sample;
}

/* Each time that the count runs out stands for a period's bytes. */
struct sample *samples_choose(ptrdiff_t *count, size_t bytes, size_t size,
                              enum snapshot_allocator call) {
    size_t period = process_options.sample;
    if (UNLIKELY(!thread.seed)) {
        thread.seed = hash_bits((uintptr_t)&thread ^ os_now_cheaply(), WORD_BITS) | 1;
        /* What is left of a gap that is met at a random point is the shorter of two. */
        *count += (ptrdiff_t)min_size((size_t)random_gap(), (size_t)random_gap()) - 1;
    }
    uint64_t weight = WEIGHT_ONE;
    if (bytes < period) {
        size_t hits = 0;
        for (*count -= (ptrdiff_t)bytes; *count < 0; *count += random_gap()) hits++;
        weight = hits * period * WEIGHT_ONE / bytes;
    }
    return weight && call != BY_MOVABLE ? new_sample(weight, size, call) : NULL;
}

static void enter(const struct sample *sample, enum count_kind kind) {
    counts_add_estimate(sample->frame, sample->allocator,
                        sampling_amount(sample->weight, sample->size, sample->token), kind);
}

static struct sample **list_of(struct block block) {
    return block.arena ? &block.arena->samples : &block.large->sample;
}

static void mark_slots(struct arena *arena) {
    uint64_t slots = 0;
    for (const struct sample *each = arena->samples; each; each = each->next)
        slots |= arena_sample_bit(arena_slot_of(arena, ~each->token));
    STORE(arena->sampled_slots, slots);
}

/* An arena's list is under its shard's lock. A large block's belongs to the block's owner. */
static void lock_list(struct block block) {
    os_critical_enter();
    if (block.arena) shard_lock_arena_at(block.arena->start);
}

static void unlock_list(struct block block) {
    if (block.arena) shard_unlock(&shards[block.arena->shard]);
    os_critical_leave();
}

void samples_attach(struct sample *sample, void *pointer, ptrdiff_t count) {
    struct block block = block_starting_at((uintptr_t)pointer);
    if (!block.start) {
        metadata_free(sample, sizeof *sample);
        return;
    }
    thread.latest = sample->token = ~block.start;
    thread.latest_count = count;
    enter(sample, COUNT_ALLOCATED);
    lock_list(block);
    sample->next = *list_of(block);
    *list_of(block) = sample;
    if (block.arena) mark_slots(block.arena);
    unlock_list(block);
}

static struct sample **place_in_list(struct block block) {
    struct sample **place = list_of(block);
    while (*place && (*place)->token != ~block.start) place = &(*place)->next;
    return place;
}

const struct sample *samples_find(struct block block) { return *place_in_list(block); }

static struct sample *detach(struct block block) {
    struct sample **place = place_in_list(block), *sample = *place;
    if (sample) *place = sample->next;
    if (sample && block.arena) mark_slots(block.arena);
    return sample;
}

static void discard(struct sample *sample, enum count_kind kind) {
    if (!sample) return;
    enter(sample, kind);
    metadata_free(sample, sizeof *sample);
}

static enum count_kind kind_of_free(struct block block, ptrdiff_t count) {
    return thread.latest == ~block.start && thread.latest_count == count ? COUNT_TEMPORARY
                                                                         : COUNT_FREED;
}

void samples_note_freed(struct block block, ptrdiff_t count) {
    if (block.arena ? !arena_may_have_sample(block.arena, block.slot)
                    : !block.large || !block.large->sample)
        return;
    lock_list(block);
    struct sample *sample = detach(block);
    unlock_list(block);
    discard(sample, kind_of_free(block, count));
}

static void note_reclaimed(struct block block) { discard(detach(block), COUNT_RECLAIMED); }

/* It keeps its site, so that a buffer which grows a little at a time is traced only once. */
void samples_note_resized(struct extent *large, size_t size, ptrdiff_t count) {
    bool is_certain = size >= process_options.sample;
    struct sample *sample = large->sample;
    if (sample) {
        enter(sample, COUNT_FREED);
        sample->size = size;
        if (is_certain) sample->weight = WEIGHT_ONE;
        enter(sample, COUNT_RESTORED);
    } else if (is_certain && (sample = new_sample(WEIGHT_ONE, size, BY_REALLOC))) {
        samples_attach(sample, (void *)large->start, count);
    }
}

void samples_before_opening(void) {
    if (!the_tally || arenas_keep_origins || os_thread.critical_depth) return;
    for (uintptr_t link_map; (link_map = modules_find_unloaded());) rules_note_unloaded(link_map);
}

bool samples_prepare(void) {
    sweep_on_sampled = note_reclaimed;
    return frames_prepare() && rules_prepare() && counts_prepare();
}
