#include "heap/shard.h"

#include "heap/safety.h"
#include "os/message.h"

/* A shorter run is not worth a visit to the shard of its own. */
enum { MIN_RUN_SLOTS = 32 };

/* A shard with more than this free in a class lends to the others, before they grow the heap. */
#define PLENTY_BYTES (4 * UNIT_BYTES)

/* How often, in slack gained, the caller is told to consider a purge. */
#define PURGE_CHECK_BYTES MIB

/* A shard's slack is added to the sum when it has changed by this much. */
#define SLACK_SHARING_BYTES (512 * KIB)

BULKY struct shard shards[OPTIONS_MAX_SHARDS];
size_t shard_count, shard_reopening_sixteenths, shard_empty_limit;
size_t shards_slack OWN_CACHE_LINE;

/* For each class, a bit for each shard that has had plenty since a borrower last looked. */
static uint64_t lenders[CLASS_COUNT] OWN_CACHE_LINE;

static struct arena *arena_of(struct link *link) { return CONTAINER_OF(link, struct arena, link); }

static uint8_t *shard_entry(uintptr_t unit) {
    return &space_chunk(unit)->shards[space_unit_in_chunk(unit)];
}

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

void shard_unsettle(struct arena *arena) {
    struct shard *shard = &shards[arena->shard];
    arena->is_unsettled = true;
    list_append(&shard->unsettled, &arena->unsettled_link);
    shard->unsettled_count++;
}

void shard_settle(struct arena *arena) {
    struct shard *shard = &shards[arena->shard];
    ASSERT_LOCKED(&shard->lock);
    shard->slack -= unsettled_slack(arena);
    arena->settled_slack = (uint32_t)arena_slack(arena);
    if (!arena->is_unsettled) return;
    arena->is_unsettled = false;
    list_remove(&shard->unsettled, &arena->unsettled_link);
    shard->unsettled_count--;
}

void shard_withdraw(struct arena *arena) {
    close_arena(&shards[arena->shard], arena);
    arena->is_being_released = true;
}

/* It goes last, since using it again costs page faults. */
void shard_reinstate(struct arena *arena) {
    struct link **open = &shards[arena->shard].classes[arena->size_class].open;
    arena->is_being_released = false;
    open_arena(&shards[arena->shard], arena);
    *open = (*open)->next;
}

static void unreserve(struct shard *shard, struct arena *arena) {
    list_remove(&shard->classes[arena->size_class].reserve, &arena->link);
    if (!arena_is_empty(arena)) return;
    shard->empty_bytes -= extent_size(arena->extent);
    STORE(shard->classes[arena->size_class].has_empty,
          shard->classes[arena->size_class].reserve != NULL);
}

void shard_delete(struct arena *arena) {
    struct shard *shard = &shards[arena->shard];
    (arena->is_open ? close_arena : unreserve)(shard, arena);
    shard_settle(arena);
    STORE(*shard_entry(arena->start), 0);
    STORE(*arena->summary, 0);
    shard->slack_gained += extent_size(arena->extent);
    list_append(&shard->dying, &arena->link);
}

void shard_unlock(struct shard *shard) {
    size_t change = shard->slack - shard->slack_shared; /* wraps round to subtract */
    if (UNLIKELY(change + SLACK_SHARING_BYTES > 2 * SLACK_SHARING_BYTES)) {
        __atomic_fetch_add(&shards_slack, change, __ATOMIC_RELAXED);
        shard->slack_shared = shard->slack;
    }
    struct link *dying = shard->dying;
    shard->dying = NULL;
    lock_release_stoppable(&shard->lock);
    if (UNLIKELY(dying)) arenas_delete(dying);
    os_critical_leave();
}

ALWAYS_INLINE void set_free_count(struct shard *shard, struct arena *arena, size_t free_count) {
    ASSERT_LOCKED(&shard->lock);
    size_t old_count = arena->free_count, change = free_count - old_count; /* wraps to subtract */
    size_t slack_before = unsettled_slack(arena);
    arena->free_count = (uint32_t)free_count;
    if (LIKELY(arena->is_open)) {
        count_free_slots(shard, arena, change);
        if (!free_count) close_arena(shard, arena);
    } else if (!arena->is_being_released) {
        struct link **reserve = &shard->classes[arena->size_class].reserve;
        bool opens = 16 * free_count >= shard_reopening_sixteenths * arena->slot_count;
        if (old_count && opens) list_remove(reserve, &arena->link);
        if (!old_count && !opens) list_append(reserve, &arena->link);
        if (opens) open_arena(shard, arena);
    }
    arena->settled_slack = (uint32_t)min_size(arena->settled_slack, arena_slack(arena));
    size_t slack = unsettled_slack(arena);
    shard->slack_gained += excess_over(slack, slack_before);
    shard->slack += slack - slack_before;
    if (UNLIKELY(slack && !arena->is_unsettled)) shard_unsettle(arena);
    STORE(shard->used_bytes, shard->used_bytes - change * arena->slot_bytes);
}

static size_t end_of_run(const struct arena *arena, size_t first, const struct batch *batch) {
    return bits_find(arena->free_map, first, min_size(first + batch->run_limit, arena->slot_count),
                     false);
}

static void note_taken(struct arena *arena, struct batch *batch, size_t end) {
    arena->was_taken_from = true;
    batch->lacks_keys |= safety_note_taken(arena, end);
}

static void take_run(struct shard *shard, struct arena *arena, struct batch *batch, size_t first,
                     size_t end) {
    bits_clear(arena->free_map, first, end);
    note_taken(arena, batch, end);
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
        STORE(arena->free_map[word], bits);
        if (next == end) break;
    }
    arena->lowest_free = (uint32_t)(word * WORD_BITS);
    note_taken(arena, batch, arena_slot_of(arena, (uintptr_t)end[-1]) + 1);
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
        struct arena *arena = arena_of(*arenas);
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

/* Lets go of the lock meanwhile. A new arena may have resident pages that it will never use. */
static struct arena *open_new(struct shard *shard, size_t size_class, bool in_demand) {
    lock_release_stoppable(&shard->lock);
    struct arena *arena = arena_new(size_class, (size_t)(shard - shards), in_demand);
    lock_acquire_stoppable(&shard->lock);
    if (!arena) return NULL;
    STORE(*shard_entry(arena->start), arena->shard + 1);
    shard_unsettle(arena);
    open_arena(shard, arena);
    return arena;
}

/* Opens an empty arena, or a new one, or failing that one of the reserve. */
static void open_another(struct shard *shard, const struct batch *batch, bool may_grow) {
    struct link **reserve = &shard->classes[batch->size_class].reserve;
    bool has_empty = *reserve && arena_is_empty(arena_of(*reserve));
    if ((!has_empty && may_grow && open_new(shard, batch->size_class, batch->in_demand)) ||
        !*reserve)
        return;
    struct arena *arena = arena_of(*reserve);
    unreserve(shard, arena);
    open_arena(shard, arena);
}

static bool take_from(size_t index, struct batch *batch, bool may_grow) {
    struct shard *shard = &shards[index];
    lock_acquire(&shard->lock);
    if (!shard->classes[batch->size_class].open) open_another(shard, batch, may_grow);
    bool taken = take_listed(shard, batch);
    shard_unlock(shard);
    return taken;
}

bool shards_take_whole_lines(size_t home, struct batch *batch) {
    enum { LINE_SLOTS = CACHE_LINE_BYTES / MIN_ALIGNMENT }; /* fill whole lines in any class */
    struct shard *shard = &shards[home];
    struct link **open = &shard->classes[batch->size_class].open;
    lock_acquire(&shard->lock);
    if (!*open) open_another(shard, batch, true);
    struct arena *arena = *open ? arena_of(*open) : NULL;
    for (size_t word = 0; arena && word < arena->slot_count / WORD_BITS; word++) {
        if (arena->free_map[word] != UINT64_MAX) continue;
        size_t first = word * WORD_BITS;
        take_run(shard, arena, batch, first,
                 align_down(end_of_run(arena, first, batch), LINE_SLOTS));
        break;
    }
    shard_unlock(shard);
    return batch->run_start != 0;
}

struct arena *shards_take_new_arena(size_t home, size_t size_class) {
    struct shard *shard = &shards[home];
    lock_acquire(&shard->lock);
    struct arena *arena = open_new(shard, size_class, false);
    if (arena) take_run(shard, arena, &(struct batch){0}, 0, arena->slot_count);
    shard_unlock(shard);
    return arena;
}

static bool has_plenty(const struct shard *shard, size_t size_class) {
    return LOAD(shard->classes[size_class].free_slots) * class_slot_bytes[size_class] >=
           PLENTY_BYTES;
}

static bool borrow(size_t home, struct batch *batch) {
    uint64_t *offers = &lenders[batch->size_class];
    for (uint64_t others = LOAD(*offers) & ~(UINT64_C(1) << home); others; others &= others - 1) {
        size_t index = lowest_bit(others);
        if (has_plenty(&shards[index], batch->size_class) && take_from(index, batch, false))
            return true;
        __atomic_fetch_and(offers, ~(UINT64_C(1) << index), __ATOMIC_RELAXED);
    }
    return false;
}

bool shards_take(size_t home, struct batch *batch) {
    bool must_grow = !LOAD(shards[home].classes[batch->size_class].free_slots) &&
                     !LOAD(shards[home].classes[batch->size_class].has_empty);
    if ((must_grow && borrow(home, batch)) || take_from(home, batch, true)) return true;
    for (size_t index = 0; index < shard_count; index++)
        if (take_from(index, batch, false)) return true;
    return false;
}

static void keep_or_delete(struct shard *shard, struct arena *arena) {
    size_t bytes = extent_size(arena->extent);
    if (!arena_may_go(arena)) return;
    if (shard->empty_bytes + bytes > shard_empty_limit) {
        shard_delete(arena);
        return;
    }
    close_arena(shard, arena);
    list_prepend(&shard->classes[arena->size_class].reserve, &arena->link);
    STORE(shard->classes[arena->size_class].has_empty, true);
    shard->empty_bytes += bytes;
}

ALWAYS_INLINE void note_freed(struct shard *shard, struct arena *arena, size_t count,
                              size_t lowest) {
    arena->lowest_free = (uint32_t)min_size(arena->lowest_free, lowest);
    set_free_count(shard, arena, arena->free_count + count);
    if (UNLIKELY(arena_is_empty(arena)) && !arena->is_being_released) keep_or_delete(shard, arena);
}

static void offer_if_plenty(struct shard *shard, size_t size_class) {
    uint64_t bit = UINT64_C(1) << (shard - shards);
    if (has_plenty(shard, size_class) && !(LOAD(lenders[size_class]) & bit))
        __atomic_fetch_or(&lenders[size_class], bit, __ATOMIC_RELAXED);
}

void shard_note_freed(struct arena *arena, size_t count, size_t lowest) {
    note_freed(&shards[arena->shard], arena, count, lowest);
    offer_if_plenty(&shards[arena->shard], arena->size_class);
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
        STORE(map[word], bits);
        lowest_word = min_size(lowest_word, word);
    } while (offset < bytes);
    note_freed(shard, arena, (size_t)(next - first), lowest_word * WORD_BITS);
    return next;
}

/* Frees the slots that belong to the first one's shard, and moves the others to the front; or, if
 * they are sorted, stops at the first other. Returns how many it freed. */
static size_t give_to_shard(size_t size_class, void **slots, size_t count, bool is_sorted,
                            struct give_result *result) {
    size_t index = arena_of_cached(size_class, slots[0])->shard;
    struct shard *shard = &shards[index];
    void **next = slots, **end = slots + count, **left = slots;
    lock_acquire(&shard->lock);
    while (next < end) {
        struct arena *arena = arena_of_cached(size_class, *next);
        if (LIKELY(arena->shard == index)) {
            next = give_to_arena(shard, arena, next, end);
            result->arenas_visited++;
        } else if (is_sorted) {
            break;
        } else {
            *left++ = *next++;
        }
    }
    offer_if_plenty(shard, size_class);
    if (shard->slack_gained >= PURGE_CHECK_BYTES) {
        result->slack_gained += shard->slack_gained;
        shard->slack_gained = 0;
    }
    shard_unlock(shard);
    return (size_t)(next - left);
}

/* In place, by counting. */
NEVER_INLINE static void sort_by_shard(size_t size_class, void **slots, size_t count) {
    uint16_t next[OPTIONS_MAX_SHARDS], end[OPTIONS_MAX_SHARDS] = {0};
    for (size_t index = 0; index < count; index++)
        end[arena_of_cached(size_class, slots[index])->shard]++;
    for (size_t shard = 0, sum = 0; shard < shard_count; shard++) {
        next[shard] = (uint16_t)sum;
        end[shard] = (uint16_t)(sum += end[shard]);
    }
    for (size_t shard = 0; shard < shard_count; shard++) {
        while (next[shard] < end[shard]) {
            void **here = &slots[next[shard]], *slot = *here;
            void **home = &slots[next[arena_at((uintptr_t)slot)->shard]++];
            *here = *home;
            *home = slot;
        }
    }
}

/* Most batches are of one or two shards, which need no sorting. */
struct give_result shards_give(size_t size_class, void **slots, size_t count) {
    struct give_result result = {0};
    for (int pass = 0; pass < 2 && count; pass++)
        count -= give_to_shard(size_class, slots, count, false, &result);
    if (count) sort_by_shard(size_class, slots, count);
    for (size_t given; count; slots += given, count -= given)
        given = give_to_shard(size_class, slots, count, true, &result);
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
    shard_unlock(shard);
}

bool shard_owns(size_t shard, uintptr_t unit) { return LOAD(*shard_entry(unit)) == shard + 1; }

struct arena *shard_lock_arena_at(uintptr_t unit) {
    const uint8_t *entry = shard_entry(unit);
    size_t number = LOAD(*entry);
    if (!number) return NULL;
    lock_acquire(&shards[number - 1].lock);
    if (LOAD(*entry) == number) return arena_at(unit);
    lock_release(&shards[number - 1].lock);
    return NULL;
}

size_t shards_used_bytes(void) {
    size_t total = 0;
    for (size_t index = 0; index < shard_count; index++) total += LOAD(shards[index].used_bytes);
    return total;
}
