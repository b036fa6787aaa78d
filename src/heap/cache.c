#include "heap/cache.h"

#include <string.h>

#include "heap/cache_registry.h"
#include "heap/metadata.h"
#include "heap/purge.h"
#include "heap/safety.h"
#include "os/clock.h"

/* A stack starts small, or for a big class with no room at all. It grows by what the thread has had
 * to take back after flushing it, up to these limits and to the thread's share of the whole. So a
 * thread that frees all that it has and goes idle is left holding little. */

#define SHARE_PER_FIRST_BATCH (64 * KIB)
#define MAX_CAPACITY_BYTES (512 * KIB)
enum { FIRST_BATCHES = 6, MIN_MAX_CAPACITY = 16, MAX_CAPACITY = 8191, SMALL_ROOM = 31 };

/* Refills double, between these limits. */
#define FIRST_BATCH_BYTES KIB
#define MAX_BATCH_BYTES (64 * KIB)
enum { FIRST_BATCH = 16, MAX_BATCH = 511 };

/* A thread that only frees gets a stack of this share of what it has freed, to save visits to the
 * shards. Cached slots keep their arenas alive, so it is short if they lie all over the heap. */
enum { FREED_PER_CAPACITY = 32, TEARDOWN_CAPACITY = 511, SCATTERED_CAPACITY = 31 };

/* No flush is longer, since each slot might be the last of an arena. */
enum { MAX_FLUSH = 1024 };

/* A thread looks at the clock about once in this long, within limits on the frees in between. With
 * much memory idle, it must notice soon that the program has calmed down. */
#define TICK_INTERVAL MILLISECOND
#define MUCH_IDLE_BYTES (32 * MIB)
enum { MIN_TICK_FREES = 16, WATCHFUL_TICK_FREES = 1024, MAX_TICK_FREES = 8192 };
#define SMALL_HEAP_BYTES (2 * MIB)

/* A thread that has taken this much in runs will fill the arenas that it opens. */
#define DEMAND_BYTES MIB

enum { SLOW_PATHS_PER_SCAVENGE = 1024 };

enum { ISOLATED_SLOT_BYTES = 2 * CACHE_LINE_BYTES, ISOLATED_RUN_BYTES = 8192 };

static void *const nothing = NULL;
#define EMPTY_STACK ((void **)&nothing)

const struct cache no_cache = {
    .bins = {[0 ... CLASS_COUNT - 1] = {EMPTY_STACK, EMPTY_STACK, 0, 0}}};
THREAD_LOCAL struct cache *thread_cache = (struct cache *)&no_cache;

static size_t capacity_of(const struct cache *cache, size_t size_class) {
    return (size_t)(cache->bins[size_class].limit - cache->histories[size_class].floor);
}

static size_t count_of(const struct cache *cache, size_t size_class) {
    return (size_t)(cache->bins[size_class].top - cache->histories[size_class].floor);
}

static size_t max_capacity(size_t size_class) {
    return clamp_size(MAX_CAPACITY_BYTES / class_slot_bytes[size_class], MIN_MAX_CAPACITY,
                      MAX_CAPACITY);
}

static size_t stack_bytes(size_t room) { return (room + 1) * sizeof(void *); }

/* Brackets every change but a push or a pop, for the sake of cache_holds. */
static void count_move(struct cache *cache) {
    __atomic_thread_fence(__ATOMIC_RELEASE);
    STORE(cache->moves, cache->moves + 1);
    __atomic_thread_fence(__ATOMIC_RELEASE);
}

static bool make_room(struct cache *cache, size_t size_class, size_t needed) {
    struct bin_history *history = &cache->histories[size_class];
    if (needed <= history->room) return true;
    size_t room = SMALL_ROOM, count = count_of(cache, size_class),
           capacity = capacity_of(cache, size_class);
    while (room < needed) room = 4 * room + 3;
    void **floor = metadata_allocate(stack_bytes(room));
    if (!floor) return false;
    memcpy(floor, history->floor, stack_bytes(count));

    void **old_floor = history->floor;
    size_t old_room = history->room;
    STORE(history->floor, floor);
    history->room = (uint16_t)room;
    cache->tags[size_class].zero_top = NULL;
    STORE(cache->bins[size_class].top, floor + count);
    cache->bins[size_class].limit = floor + capacity;
    if (old_room) metadata_free(old_floor, stack_bytes(old_room));
    return true;
}

/* Changes nothing if memory has run out. */
static void set_capacity(struct cache *cache, size_t size_class, size_t capacity) {
    size_t change = capacity - capacity_of(cache, size_class); /* wraps round to subtract */
    if (!make_room(cache, size_class, capacity)) return;
    cache->bins[size_class].limit = cache->histories[size_class].floor + capacity;
    cache->capacity_bytes += change * class_slot_bytes[size_class];
}

static size_t first_batch(size_t size_class) {
    return min_size(FIRST_BATCH_BYTES / class_slot_bytes[size_class], FIRST_BATCH);
}

static size_t first_capacity(size_t size_class) {
    return clamp_size(LOAD(cache_share) / SHARE_PER_FIRST_BATCH, 1, FIRST_BATCHES) *
           first_batch(size_class);
}

/* No bin takes more than half of what is left of the share. */
static void grow(struct cache *cache, size_t size_class, size_t wanted) {
    size_t capacity = capacity_of(cache, size_class),
           left = excess_over(LOAD(cache_share), cache->capacity_bytes);
    size_t affordable = (uint32_t)(left / 2) / class_slot_bytes[size_class] + capacity;
    wanted = max_size(min_size(min_size(wanted, affordable), max_capacity(size_class)),
                      first_capacity(size_class));
    if (wanted > capacity) set_capacity(cache, size_class, wanted);
}

/* Gives back the `count` slots that were freed first. */
static struct give_result flush_stack(struct cache *cache, size_t size_class, size_t count) {
    if (!count) return (struct give_result){0};
    void **floor = cache->histories[size_class].floor;
    size_t keep = count_of(cache, size_class) - count;
    struct give_result result = shards_give(size_class, floor + 1, count);
    cache->tags[size_class].zero_top = NULL;
    memmove(floor + 1, floor + 1 + count, keep * sizeof *floor);
    STORE(cache->bins[size_class].top, floor + keep);
    return result;
}

static void flush_run(struct bin *bin) {
    shards_give_run(bin->cursor, bin->end);
    STORE(bin->cursor, 0);
    STORE(bin->end, 0);
}

static void flush_bin(struct cache *cache, size_t size_class) {
    struct bin_history *history = &cache->histories[size_class];
    if (!history->batch && !history->flushed && !capacity_of(cache, size_class) &&
        !cache->bins[size_class].end)
        return;
    flush_stack(cache, size_class, count_of(cache, size_class));
    flush_run(&cache->bins[size_class]);
    set_capacity(cache, size_class, 0);
    history->batch = 0;
    history->flushed = 0;
}

void cache_flush(struct cache *cache) {
    count_move(cache);
    for (size_t size_class = 1; size_class < CLASS_COUNT; size_class++)
        flush_bin(cache, size_class);
    count_move(cache);
}

/* Empties the bins that show no sign of use since last time, to make room for those in use. */
static void scavenge(struct cache *cache) {
    size_t flushed = 0;
    count_move(cache);
    for (size_t size_class = 1; size_class < CLASS_COUNT && flushed < MAX_CAPACITY; size_class++) {
        const struct bin *bin = &cache->bins[size_class];
        struct bin_history *history = &cache->histories[size_class];
        uintptr_t mixed = (uintptr_t)bin->top + (uintptr_t)*bin->top + bin->cursor;
        uint16_t fingerprint = (uint16_t)hash_bits(mixed, 16);
        if (!history->active && fingerprint == history->fingerprint) {
            flushed += count_of(cache, size_class);
            flush_bin(cache, size_class);
        }
        history->fingerprint = fingerprint;
        history->active = false;
    }
    count_move(cache);
}

void cache_tick(void) {
    struct cache *cache = thread_cache;
    cache->frees_to_tick = WATCHFUL_TICK_FREES;
    if (space_dirty_bytes() < SMALL_HEAP_BYTES) return;

    uint64_t now = os_now();
    bool is_watchful = LOAD(extents.idle_bytes) + LOAD(shards_slack) > MUCH_IDLE_BYTES;
    bool is_busy = now - cache->last_tick < TICK_INTERVAL;
    cache->last_tick = now;
    if (cache->epoch != LOAD(purge_epoch)) scavenge(cache);
    cache->epoch = LOAD(purge_epoch);
    bool has_more = purge_by_clock(now);
    cache->frees_per_tick =
        clamp_size(is_busy && !has_more ? 4 * cache->frees_per_tick : 0, MIN_TICK_FREES,
                   is_watchful ? WATCHFUL_TICK_FREES : MAX_TICK_FREES);
    /* A quiet thread has few calls to spread the work over. */
    cache->frees_to_tick = has_more && !is_busy ? 0 : (ptrdiff_t)cache->frees_per_tick;
}

/* A thread with room to spare need not hurry to take any back. */
static void note_slow_path(struct cache *cache, size_t size_class) {
    cache->histories[size_class].active = true;
    if (++cache->slow_paths % SLOW_PATHS_PER_SCAVENGE == 0 &&
        cache->capacity_bytes > LOAD(cache_share) / 2)
        scavenge(cache);
}

void *cache_bypass(size_t size_class) {
    void *slot = NULL;
    struct batch batch = {size_class, 1, 1, .scattered = &slot};
    return shards_take(0, &batch) && !slot ? (void *)batch.run_start : slot;
}

/* A new thread is often handed small blocks that share cache lines with other threads' blocks. If
 * it cached them, it would go on reusing them, and the threads would fight over the lines for good.
 * So it starts with a run of its own lines and no stack, until it frees a block from that run. */
static bool avoids_false_sharing(const struct cache *cache, size_t size_class) {
    return cache->uncached_frees && class_slot_bytes[size_class] < ISOLATED_SLOT_BYTES &&
           !capacity_of(cache, size_class);
}

static bool take_isolated_run(struct cache *cache, struct batch *batch) {
    if (!avoids_false_sharing(cache, batch->size_class)) return false;
    batch->run_limit = ISOLATED_RUN_BYTES / class_slot_bytes[batch->size_class];
    return !cache->bins[batch->size_class].end && shards_take_whole_lines(cache->shard, batch);
}

static bool take_batch(struct cache *cache, struct batch *batch) {
    size_t size_class = batch->size_class, capacity = capacity_of(cache, size_class);
    struct bin_history *history = &cache->histories[size_class];
    if (history->flushed || !capacity)
        grow(cache, size_class,
             history->flushed ? capacity + max_size(capacity, history->flushed) : 0);
    history->flushed = 0;
    history->is_scattering = false;

    uint32_t most_bytes = (uint32_t)min_size(MAX_BATCH_BYTES, LOAD(cache_share) / 16);
    size_t half_of_growth =
        excess_over(capacity_of(cache, size_class), first_capacity(size_class)) / 2;
    size_t slots = max_size(max_size(2 * history->batch, first_batch(size_class)), half_of_growth);
    size_t most = max_size(most_bytes / class_slot_bytes[size_class], half_of_growth);
    history->batch = (uint16_t)(slots = clamp_size(min_size(slots, most), 1, MAX_BATCH));
    if (slots > 1 && !make_room(cache, size_class, slots)) slots = 1; /* One slot comes as a run. */
    *batch = (struct batch){size_class, slots, (slots + 1) / 2,
                            .in_demand = cache->taken_bytes >= DEMAND_BYTES,
                            .scattered = history->floor + 1};
    return shards_take(cache->shard, batch);
}

static void reverse(void **slots, size_t count) {
    for (size_t low = 0; 2 * low + 1 < count; low++) {
        void *lower = slots[low];
        slots[low] = slots[count - 1 - low];
        slots[count - 1 - low] = lower;
    }
}

static void set_keys(const struct batch *batch) {
    size_t slot_bytes = class_slot_bytes[batch->size_class];

    for (uintptr_t slot = batch->run_start, end = batch->run_end; slot < end; slot += slot_bytes)
        safety_set_key((void *)slot);
    for (size_t index = 0; index < batch->scattered_count; index++)
        safety_set_key(batch->scattered[index]);
}

bool cache_refill(size_t size_class) {
    struct cache *cache = cache_registry_own();
    if (!cache) return false;
    struct bin *bin = &cache->bins[size_class];
    struct bin_history *history = &cache->histories[size_class];
    note_slow_path(cache, size_class);

    count_move(cache);
    if (*bin->top || bin->cursor != bin->end) flush_bin(cache, size_class); /* used in attaching */
    struct batch batch = {.size_class = size_class};
    bool is_filled = take_isolated_run(cache, &batch) || take_batch(cache, &batch);
    if (batch.lacks_keys) set_keys(&batch);
    reverse(batch.scattered, batch.scattered_count); /* so that they pop in address order */
    STORE(bin->top, history->floor + batch.scattered_count);
    STORE(bin->cursor, batch.run_start);
    STORE(bin->end, batch.run_end);
    count_move(cache);
    history->run_was_zero = batch.run_is_zero;
    cache->taken_bytes += batch.run_end - batch.run_start;
    return is_filled;
}

static void purge_after_giving(struct give_result result) {
    enum { MOST_TO_KEEP_UP_WITH = 2 * CHUNK_BYTES };
    if (result.slack_gained && purge_if_due(min_size(result.slack_gained, MOST_TO_KEEP_UP_WITH)) &&
        thread_cache != &no_cache)
        thread_cache->frees_to_tick = MIN_TICK_FREES;
}

void cache_bypass_free(size_t size_class, void *slot) {
    purge_after_giving(shards_give(size_class, &slot, 1));
    if (thread_cache != &no_cache) cache_count_frees(thread_cache, 1);
}

/* Leaves room for one more slot, if the stack can have any. */
static struct give_result make_way(struct cache *cache, size_t size_class) {
    struct bin_history *history = &cache->histories[size_class];
    size_t count = count_of(cache, size_class), capacity = capacity_of(cache, size_class);
    if (!capacity || history->flushed >= 2 * FREED_PER_CAPACITY * capacity)
        grow(cache, size_class,
             min_size(history->flushed / FREED_PER_CAPACITY,
                      history->is_scattering ? SCATTERED_CAPACITY : TEARDOWN_CAPACITY));
    if (count < (capacity = capacity_of(cache, size_class))) return (struct give_result){0};

    /* After two stacks' worth, the thread is unlikely to want any of them back soon. */
    bool is_tearing_down = history->flushed > capacity;
    size_t given = min_size(is_tearing_down ? count : count - capacity / 2, MAX_FLUSH);
    struct give_result result = flush_stack(cache, size_class, given);
    history->flushed = (uint32_t)min_size(history->flushed + max_size(given, 1), UINT32_MAX);
    if (!is_tearing_down) return result;

    if (cache->bins[size_class].cursor != cache->bins[size_class].end)
        flush_run(&cache->bins[size_class]);
    history->batch = 1;
    history->is_scattering = result.arenas_visited > given / 2;
    if (history->is_scattering && history->flushed > 4 * capacity && capacity > SCATTERED_CAPACITY)
        set_capacity(cache, size_class, SCATTERED_CAPACITY);
    return result;
}

void cache_flush_and_push(size_t size_class, void *slot) {
    struct cache *cache = cache_registry_own();
    bool is_foreign = cache && avoids_false_sharing(cache, size_class) &&
                      cache->bins[size_class].cursor - (uintptr_t)slot > ISOLATED_RUN_BYTES;
    if (is_foreign) cache->uncached_frees--;
    struct give_result result = {0};
    if (cache && !is_foreign) {
        note_slow_path(cache, size_class);
        count_move(cache);
        result = make_way(cache, size_class);
        count_move(cache);
    }
    if (!cache || !cache_push(size_class, slot)) cache_bypass_free(size_class, slot);
    purge_after_giving(result);
}

void cache_reset(struct cache *cache) {
    for (size_t size_class = 0; size_class < CLASS_COUNT; size_class++) {
        cache->bins[size_class] = no_cache.bins[0];
        cache->tags[size_class] = (struct bin_tags){0};
        cache->histories[size_class] = (struct bin_history){.floor = EMPTY_STACK};
    }
    cache->capacity_bytes = cache->slow_paths = cache->taken_bytes = cache->frees_per_tick = 0;
    cache->frees_to_tick = MIN_TICK_FREES;
    cache->last_tick = cache->moves = cache->epoch = 0;
}

size_t cache_held_bytes(const struct cache *cache) {
    size_t total = 0;
    for (size_t size_class = 1; size_class < CLASS_COUNT; size_class++) {
        const struct bin *bin = &cache->bins[size_class];
        size_t stacked = (size_t)(LOAD(bin->top) - LOAD(cache->histories[size_class].floor));
        size_t run_bytes = LOAD(bin->end) - LOAD(bin->cursor);
        /* A bin caught in mid-change gives nonsense, and is left out. */
        if (stacked <= MAX_CAPACITY) total += stacked * class_slot_bytes[size_class];
        if (run_bytes <= MIN_MAX_CAPACITY * (size_t)MAX_SLOT_BYTES) total += run_bytes;
    }
    return total;
}

/* What it reads of another thread's bin counts only if no move has come in between. */
bool cache_holds(const struct cache *cache, size_t size_class, const void *slot) {
    enum { TRIES = 200 };
    const struct bin *bin = &cache->bins[size_class];
    for (int tries = 0; tries < TRIES; tries++) {
        unsigned moves = __atomic_load_n(&cache->moves, __ATOMIC_ACQUIRE);
        void **floor = LOAD(cache->histories[size_class].floor),
             **top = __atomic_load_n(&bin->top, __ATOMIC_ACQUIRE);
        bool is_held = (uintptr_t)slot >= LOAD(bin->cursor) && (uintptr_t)slot < LOAD(bin->end);
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        for (; moves % 2 == 0 && top > floor && !is_held && LOAD(cache->moves) == moves; top--)
            is_held = LOAD(*top) == slot;
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if (moves % 2 == 0 && LOAD(cache->moves) == moves) return is_held;
        if (moves % 2) os_sleep(100 * MICROSECOND);
    }
    return false;
}
