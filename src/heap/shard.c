#include "heap/shard.h"

#include "os/message.h"

/* A shorter run is not worth a visit to the shard of its own. */
enum { MIN_RUN_SLOTS = 32 };

/* A shard with more than this free in a class lends to the others, before they grow the heap. */
#define PLENTY_BYTES (4 * UNIT_BYTES)

/* How often, in slack gained, the caller is told to consider a purge. */
#define PURGE_CHECK_BYTES MIB

BULKY struct shard shards[OPTIONS_MAX_SHARDS];
size_t shard_count, shard_reopening_sixteenths;

static size_t unsettled_slack(const struct arena *arena) {
    return excess_over(arena_slack(arena), arena->settled_slack);
}

static void count_free_slots(struct shard *shard, const struct arena *arena, size_t change) {
    size_t *free_slots = &shard->classes[arena->size_class].free_slots;
    STORE(*free_slots, *free_slots + change);
}

static void open_arena(struct shard *shard, struct arena *arena) {
    ASSERT_LOCKED(&shard->lock);
    list_prepend(&shard->classes[arena->size_class].open, &arena->link);
    count_free_slots(shard, arena, arena->free_count);
    arena->is_open = true;
}

static void close_arena(struct shard *shard, struct arena *arena) {
    list_remove(&shard->classes[arena->size_class].open, &arena->link);
    count_free_slots(shard, arena, -(size_t)arena->free_count);
    arena->is_open = false;
}

ALWAYS_INLINE void set_free_count(struct shard *shard, struct arena *arena, size_t free_count) {
    ASSERT_LOCKED(&shard->lock);
    size_t old_count = arena->free_count, change = free_count - old_count; /* wraps to subtract */
    size_t slack_before = unsettled_slack(arena);
    arena->free_count = (uint32_t)free_count;
    if (LIKELY(arena->is_open)) {
        count_free_slots(shard, arena, change);
        if (!free_count) close_arena(shard, arena);
    } else {
        struct link **reserve = &shard->classes[arena->size_class].reserve;
        bool opens = 16 * free_count >= shard_reopening_sixteenths * arena->slot_count;
        if (old_count && opens) list_remove(reserve, &arena->link);
        if (!old_count && !opens) list_append(reserve, &arena->link);
        if (opens) open_arena(shard, arena);
    }
    arena->settled_slack = (uint32_t)min_size(arena->settled_slack, arena_slack(arena));
    size_t slack = unsettled_slack(arena);
    shard->slack_gained += excess_over(slack, slack_before);
    STORE(shard->slack, shard->slack + slack - slack_before);
    STORE(shard->used_bytes, shard->used_bytes - change * arena->slot_bytes);
}

static size_t end_of_run(const struct arena *arena, size_t first, const struct batch *batch) {
    return bits_find(arena->free_map, first, min_size(first + batch->run_limit, arena->slot_count),
                     false);
}

static void take_run(struct shard *shard, struct arena *arena, struct batch *batch, size_t first,
                     size_t end) {
    bits_clear(arena->free_map, first, end);
    if (first == arena->lowest_free) arena->lowest_free = (uint32_t)end;
    set_free_count(shard, arena, arena->free_count - (end - first));
    batch->run_start = arena_slot_start(arena, first);
    batch->run_end = arena_slot_start(arena, end);
    if (arena->has_clean_pages) {
        size_t page_bytes =
            align_up(batch->run_end, PAGE_BYTES) - align_down(batch->run_start, PAGE_BYTES);
        batch->run_is_zero = space_mark_dirty(batch->run_start, batch->run_end) == page_bytes;
    }
}

static void take_scattered(struct shard *shard, struct arena *arena, struct batch *batch) {
    size_t count = min_size(batch->scattered_limit - batch->scattered_count, arena->free_count);
    void **first = batch->scattered + batch->scattered_count, **next = first, **end = first + count;
    size_t word = arena->lowest_free / WORD_BITS, slot_bytes = arena->slot_bytes;
    for (;; word++) {
        uint64_t bits = arena->free_map[word];
        uintptr_t word_start = arena_slot_start(arena, word * WORD_BITS);
        for (; bits && next < end; bits &= bits - 1)
            *next++ = (void *)(word_start + lowest_bit(bits) * slot_bytes);
        arena->free_map[word] = bits;
        if (next == end) break;
    }
    arena->lowest_free = (uint32_t)(word * WORD_BITS);
    set_free_count(shard, arena, arena->free_count - count);
    batch->scattered_count += count;
    if (!arena->has_clean_pages) return;
    for (; first < end; first++)
        space_mark_dirty((uintptr_t)*first, (uintptr_t)*first + slot_bytes);
    arena->has_clean_pages = arena->free_count != 0;
}

static bool take_listed(struct shard *shard, struct batch *batch) {
    struct link **arenas = &shard->classes[batch->size_class].open;
    while (*arenas && batch->scattered_count < batch->scattered_limit) {
        struct arena *arena = CONTAINER_OF(*arenas, struct arena, link);
        size_t first = bits_find(arena->free_map, arena->lowest_free, arena->slot_count, true);
        size_t end = batch->scattered_count ? first : end_of_run(arena, first, batch);
        arena->lowest_free = (uint32_t)first;
        if (end - first >= min_size(MIN_RUN_SLOTS, batch->scattered_limit)) {
            take_run(shard, arena, batch, first, end);
            return true;
        }
        take_scattered(shard, arena, batch);
    }
    return batch->scattered_count != 0;
}

/* Opens a new arena, or failing that one of the reserve. */
static void open_another(struct shard *shard, const struct batch *batch, bool may_grow) {
    struct arena *arena =
        may_grow ? arena_new(batch->size_class, (size_t)(shard - shards), batch->in_demand) : NULL;
    struct link **reserve = &shard->classes[batch->size_class].reserve;
    if (!arena && *reserve) {
        arena = CONTAINER_OF(*reserve, struct arena, link);
        list_remove(reserve, *reserve);
    }
    if (arena) open_arena(shard, arena);
}

static bool take_from(size_t index, struct batch *batch, bool may_grow) {
    struct shard *shard = &shards[index];
    lock_acquire(&shard->lock);
    if (!shard->classes[batch->size_class].open) open_another(shard, batch, may_grow);
    bool taken = take_listed(shard, batch);
    lock_release(&shard->lock);
    return taken;
}

bool shards_take_whole_lines(size_t home, struct batch *batch) {
    enum { LINE_SLOTS = CACHE_LINE_BYTES / MIN_ALIGNMENT }; /* fill whole lines in any class */
    struct shard *shard = &shards[home];
    struct link **open = &shard->classes[batch->size_class].open;
    lock_acquire(&shard->lock);
    if (!*open) open_another(shard, batch, true);
    struct arena *arena = *open ? CONTAINER_OF(*open, struct arena, link) : NULL;
    for (size_t word = 0; arena && word < arena->slot_count / WORD_BITS; word++) {
        if (arena->free_map[word] != UINT64_MAX) continue;
        size_t first = word * WORD_BITS;
        take_run(shard, arena, batch, first,
                 align_down(end_of_run(arena, first, batch), LINE_SLOTS));
        break;
    }
    lock_release(&shard->lock);
    return batch->run_start != 0;
}

struct arena *shards_take_new_arena(size_t home, size_t size_class) {
    struct shard *shard = &shards[home];
    lock_acquire(&shard->lock);
    struct arena *arena = arena_new(size_class, home, false);
    if (arena) {
        open_arena(shard, arena);
        take_run(shard, arena, &(struct batch){0}, 0, arena->slot_count);
    }
    lock_release(&shard->lock);
    return arena;
}

static bool borrow(size_t home, struct batch *batch, size_t least_bytes) {
    for (size_t index = 0; index < shard_count; index++) {
        size_t free_slots = LOAD(shards[index].classes[batch->size_class].free_slots);
        if (index != home && free_slots * class_slot_bytes[batch->size_class] >= least_bytes &&
            take_from(index, batch, false))
            return true;
    }
    return false;
}

bool shards_take(size_t home, struct batch *batch) {
    bool home_is_empty = !LOAD(shards[home].classes[batch->size_class].free_slots);
    return (home_is_empty && borrow(home, batch, PLENTY_BYTES)) || take_from(home, batch, true) ||
           borrow(home, batch, 0);
}

ALWAYS_INLINE void note_freed(struct shard *shard, struct arena *arena, size_t count,
                              size_t lowest) {
    arena->lowest_free = (uint32_t)min_size(arena->lowest_free, lowest);
    set_free_count(shard, arena, arena->free_count + count);
    if (LIKELY(arena->free_count < arena->slot_count)) return;
    close_arena(shard, arena);
    STORE(shard->slack, shard->slack - unsettled_slack(arena));
    shard->slack_gained += extent_size(arena->extent);
    arena_delete(arena);
}

void shard_note_freed(struct arena *arena, size_t count, size_t lowest) {
    note_freed(&shards[arena->shard], arena, count, lowest);
}

static struct arena *arena_of_cached(size_t size_class, const void *slot) {
    if (UNLIKELY(LOAD(*space_class((uintptr_t)slot)) != size_class))
        os_die("free(%p): double free", slot);
    return arena_at((uintptr_t)slot);
}

/* Frees slots for as long as they lie in this arena, and returns the first that does not. Bits for
 * one word of the map gather in a register: blocks are mostly freed next to one another. */
static void **give_to_arena(struct shard *shard, struct arena *arena, void **next, void **end) {
    uintptr_t start = arena->start, bytes = (size_t)arena->slot_count * arena->slot_bytes;
    uint64_t reciprocal = arena->reciprocal, *map = arena->free_map;
    size_t offset = (uintptr_t)*next - start, lowest_word = SIZE_MAX;
    void **first = next;
    if (UNLIKELY(offset >= bytes)) os_die("free(%p): not the start of a block", *next);
    size_t slot = offset * reciprocal >> RECIPROCAL_SHIFT;
    do {
        size_t word = slot / WORD_BITS;
        uint64_t bits = map[word];
        do {
            if (UNLIKELY(bits >> slot % WORD_BITS & 1)) os_die("free(%p): double free", *next);
            bits |= (uint64_t)1 << slot % WORD_BITS;
            offset = ++next < end ? (uintptr_t)*next - start : SIZE_MAX;
            slot = offset * reciprocal >> RECIPROCAL_SHIFT;
        } while (offset < bytes && slot / WORD_BITS == word);
        map[word] = bits;
        lowest_word = min_size(lowest_word, word);
    } while (offset < bytes);
    note_freed(shard, arena, (size_t)(next - first), lowest_word * WORD_BITS);
    return next;
}

struct give_result shards_give(size_t size_class, void **slots, size_t count) {
    struct give_result result = {0};
    while (count) {
        /* Each pass serves one shard, and moves the slots of the others to the front. */
        size_t index = arena_of_cached(size_class, slots[0])->shard, left = 0;
        struct shard *shard = &shards[index];
        lock_acquire(&shard->lock);
        for (void **next = slots, **end = slots + count; next < end;) {
            struct arena *arena = arena_of_cached(size_class, *next);
            if (arena->shard != index) {
                slots[left++] = *next++;
                continue;
            }
            next = give_to_arena(shard, arena, next, end);
            result.arenas_visited++;
        }
        if (shard->slack_gained >= PURGE_CHECK_BYTES) {
            shard->slack_gained = 0;
            result.worth_purging = true;
        }
        lock_release(&shard->lock);
        count = left;
    }
    return result;
}

void shards_give_run(uintptr_t start, uintptr_t end) {
    if (start == end) return;
    struct arena *arena = arena_at(start);
    struct shard *shard = &shards[arena->shard];
    size_t first = arena_slot_of(arena, start), last = arena_slot_of(arena, end);
    lock_acquire(&shard->lock);
    bits_set(arena->free_map, first, last);
    shard_note_freed(arena, last - first, first);
    lock_release(&shard->lock);
}

struct arena *shard_lock_arena_at(uintptr_t unit) {
    const uint8_t *entry = &space_chunk(unit)->shards[space_unit_in_chunk(unit)];
    size_t number = LOAD(*entry);
    if (!number) return NULL;
    lock_acquire(&shards[number - 1].lock);
    if (LOAD(*entry) == number) return arena_at(unit);
    lock_release(&shards[number - 1].lock);
    return NULL;
}

size_t shards_release_free_pages(bool all) {
    size_t released = 0;
    for (struct shard *shard = shards; shard < shards + shard_count; shard++) {
        for (size_t size_class = 1; size_class < CLASS_COUNT; size_class++) {
            lock_acquire(&shard->lock);
            LIST_FOR_EACH(link, shard->classes[size_class].open) {
                struct arena *arena = CONTAINER_OF(link, struct arena, link);
                size_t slack = unsettled_slack(arena);
                if (slack || all) released += arena_release_free_pages(arena);
                arena->settled_slack += (uint32_t)slack;
                STORE(shard->slack, shard->slack - slack);
            }
            lock_release(&shard->lock);
        }
    }
    return released;
}

size_t shards_used_bytes(void) {
    size_t total = 0;
    for (size_t index = 0; index < shard_count; index++) total += LOAD(shards[index].used_bytes);
    return total;
}

size_t shards_slack(void) {
    size_t total = 0;
    for (size_t index = 0; index < shard_count; index++) total += LOAD(shards[index].slack);
    return total;
}
