#include "heap/cache.h"

#include <string.h>

#include "heap/cache_registry.h"
#include "heap/metadata.h"
#include "heap/purge.h"
#include "os/message.h"

/* A stack starts small and doubles at each visit to the shard, up to all three of these limits
 * and to the thread's share of the whole. */
#define FIRST_CAPACITY_BYTES KIB
#define MAX_CAPACITY_BYTES (256 * KIB)
enum { MIN_CAPACITY = 2, MAX_CAPACITY = 1024, SMALL_ROOM = 31 };

/* Cached slots keep their arenas alive. A thread that is only freeing, all over the heap, would
 * hold hundreds of them, so its stack shrinks to this. */
enum { TEARDOWN_FLUSHES = 4, TEARDOWN_CAPACITY = 32 };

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
    return clamp_size(MAX_CAPACITY_BYTES / class_slot_bytes[size_class], MIN_CAPACITY,
                      MAX_CAPACITY);
}

static size_t stack_bytes(size_t room) { return (room + 1) * sizeof(void *); }

static bool make_room(struct cache *cache, size_t size_class, size_t capacity) {
    struct bin_history *history = &cache->histories[size_class];
    if (capacity <= history->room) return true;
    size_t room = capacity <= SMALL_ROOM ? SMALL_ROOM : max_capacity(size_class);
    size_t count = count_of(cache, size_class);
    void **floor = metadata_allocate(stack_bytes(room));
    if (!floor) return false;
    memcpy(floor, history->floor, stack_bytes(count));
    void **old_floor = history->floor;
    size_t old_room = history->room;
    STORE(history->floor, floor);
    history->room = (uint16_t)room;
    cache->tags[size_class].zero_top = NULL;
    STORE(cache->bins[size_class].top, floor + count);
    if (old_room) metadata_free(old_floor, stack_bytes(old_room));
    return true;
}

/* The stack must hold no more than `capacity`. Changes nothing if memory has run out. */
static void set_capacity(struct cache *cache, size_t size_class, size_t capacity) {
    size_t change = capacity - capacity_of(cache, size_class); /* wraps round to subtract */
    if (!make_room(cache, size_class, capacity)) return;
    cache->bins[size_class].limit = cache->histories[size_class].floor + capacity;
    cache->capacity_bytes += change * class_slot_bytes[size_class];
}

static void grow(struct cache *cache, size_t size_class) {
    size_t capacity = capacity_of(cache, size_class), slot_bytes = class_slot_bytes[size_class];
    if (!capacity)
        set_capacity(cache, size_class, clamp_size(FIRST_CAPACITY_BYTES / slot_bytes, 1, 16));
    else if (capacity < MAX_CAPACITY &&
             cache->capacity_bytes + capacity * slot_bytes <= LOAD(cache_share))
        set_capacity(cache, size_class, min_size(2 * capacity, max_capacity(size_class)));
}

/* Gives back all but the `keep` slots that were freed last. */
static struct give_result flush_stack(struct cache *cache, size_t size_class, size_t keep) {
    void **floor = cache->histories[size_class].floor;
    size_t given = count_of(cache, size_class) - keep;
    if (!given) return (struct give_result){0};
    struct give_result result = shards_give(size_class, floor + 1, given);
    cache->tags[size_class].zero_top = NULL;
    memmove(floor + 1, floor + 1 + given, keep * sizeof *floor);
    STORE(cache->bins[size_class].top, floor + keep);
    return result;
}

static void flush_run(struct bin *bin) {
    shards_give_run(bin->cursor, bin->end);
    STORE(bin->cursor, 0);
    STORE(bin->end, 0);
}

static void flush_bin(struct cache *cache, size_t size_class) {
    flush_stack(cache, size_class, 0);
    flush_run(&cache->bins[size_class]);
    set_capacity(cache, size_class, 0);
}

void cache_flush(struct cache *cache) {
    for (size_t size_class = 1; size_class < CLASS_COUNT; size_class++)
        if (capacity_of(cache, size_class) || cache->bins[size_class].end)
            flush_bin(cache, size_class);
}

/* Empties the bins that show no sign of use since last time, to make room for those in use. */
static void scavenge(struct cache *cache) {
    for (size_t size_class = 1; size_class < CLASS_COUNT; size_class++) {
        const struct bin *bin = &cache->bins[size_class];
        struct bin_history *history = &cache->histories[size_class];
        uintptr_t mixed = (uintptr_t)bin->top + (uintptr_t)*bin->top + bin->cursor;
        uint16_t fingerprint = (uint16_t)hash_bits(mixed, 16);
        if (!history->active && fingerprint == history->fingerprint) flush_bin(cache, size_class);
        history->fingerprint = fingerprint;
        history->active = false;
    }
}

static void note_slow_path(struct cache *cache, size_t size_class) {
    cache->histories[size_class].active = true;
    if (++cache->slow_paths % SLOW_PATHS_PER_SCAVENGE == 0) scavenge(cache);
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
    size_t size_class = batch->size_class;
    note_slow_path(cache, size_class);
    grow(cache, size_class);
    size_t capacity = capacity_of(cache, size_class);
    *batch = (struct batch){size_class, capacity, (capacity + 1) / 2,
                            .in_demand = cache->taken_bytes >= DEMAND_BYTES,
                            .scattered = cache->histories[size_class].floor + 1};
    return capacity && shards_take(cache->shard, batch);
}

static void reverse(void **slots, size_t count) {
    for (size_t low = 0; 2 * low + 1 < count; low++) {
        void *lower = slots[low];
        slots[low] = slots[count - 1 - low];
        slots[count - 1 - low] = lower;
    }
}

bool cache_refill(size_t size_class) {
    struct cache *cache = cache_registry_own();
    if (!cache) return false;
    struct bin *bin = &cache->bins[size_class];
    struct bin_history *history = &cache->histories[size_class];
    if (*bin->top || bin->cursor != bin->end) flush_bin(cache, size_class); /* used in attaching */
    struct batch batch = {.size_class = size_class};
    if (!take_isolated_run(cache, &batch) && !take_batch(cache, &batch)) return false;
    reverse(batch.scattered, batch.scattered_count); /* so that they pop in address order */
    STORE(bin->top, history->floor + batch.scattered_count);
    STORE(bin->cursor, batch.run_start);
    STORE(bin->end, batch.run_end);
    history->run_was_zero = batch.run_is_zero;
    history->flushes_in_a_row = 0;
    cache->taken_bytes += batch.run_end - batch.run_start;
    return true;
}

/* Leaves room for one more slot, if the stack can have any. */
static bool make_way(struct cache *cache, size_t size_class) {
    struct bin_history *history = &cache->histories[size_class];
    note_slow_path(cache, size_class);
    bool is_tearing_down = history->flushes_in_a_row >= TEARDOWN_FLUSHES;
    if (!is_tearing_down) grow(cache, size_class);
    size_t count = count_of(cache, size_class);
    if (count < capacity_of(cache, size_class)) return false;

    history->flushes_in_a_row += !is_tearing_down;
    struct give_result result =
        flush_stack(cache, size_class, history->flushes_in_a_row > 1 ? 0 : count / 2);
    if (is_tearing_down && result.arenas_visited > count / 2)
        set_capacity(cache, size_class, min_size(count, TEARDOWN_CAPACITY));
    else if (is_tearing_down)
        grow(cache, size_class);
    return result.worth_purging;
}

void cache_flush_and_push(size_t size_class, void *slot) {
    if (cache_holds_last(size_class, slot)) os_die("free(%p): double free", slot);
    struct cache *cache = cache_registry_own();
    bool is_foreign = cache && avoids_false_sharing(cache, size_class) &&
                      cache->bins[size_class].cursor - (uintptr_t)slot > ISOLATED_RUN_BYTES;
    if (is_foreign) cache->uncached_frees--;
    bool worth_purging = cache && !is_foreign && make_way(cache, size_class);
    if (!cache_push(size_class, slot))
        worth_purging |= shards_give(size_class, &slot, 1).worth_purging;
    if (worth_purging) purge_if_due();
}

void cache_reset(struct cache *cache) {
    for (size_t size_class = 0; size_class < CLASS_COUNT; size_class++) {
        cache->bins[size_class] = no_cache.bins[0];
        cache->tags[size_class] = (struct bin_tags){0};
        cache->histories[size_class] = (struct bin_history){.floor = EMPTY_STACK};
    }
    cache->capacity_bytes = cache->slow_paths = cache->taken_bytes = 0;
}

size_t cache_held_bytes(const struct cache *cache) {
    size_t total = 0;
    for (size_t size_class = 1; size_class < CLASS_COUNT; size_class++) {
        const struct bin *bin = &cache->bins[size_class];
        size_t stacked = (size_t)(LOAD(bin->top) - LOAD(cache->histories[size_class].floor));
        size_t run_bytes = LOAD(bin->end) - LOAD(bin->cursor);
        /* A bin caught in mid-change gives nonsense, and is left out. */
        if (stacked <= MAX_CAPACITY) total += stacked * class_slot_bytes[size_class];
        if (run_bytes <= MIN_CAPACITY * (size_t)MAX_SLOT_BYTES) total += run_bytes;
    }
    return total;
}
