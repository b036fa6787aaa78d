#include "heap/slack.h"

#include "heap/pages.h"
#include "heap/safety.h"

/* Looking at this many takes as long as one system call. */
enum { ARENAS_PER_STEP = 16 };

/* A system call costs as much as releasing about this much. Shorter runs wait for the clock, since
 * a program that is freeing in bulk may soon have emptied their arenas. */
#define LONG_RUN_BYTES (6 * PAGE_BYTES)

/* The first run of free pages from `page` on with a dirty one and at least `least` bytes, or an
 * empty range. Testing page by page takes the same few steps however finely the free slots are
 * scattered. */
static struct range next_free_pages(const struct arena *arena, uintptr_t page, size_t least) {
    size_t slots = arena->slot_count;
    for (; page < arena->extent->end; page += PAGE_BYTES) {
        size_t used =
            bits_find(arena->free_map, min_size(arena_slot_of(arena, page), slots), slots, false);
        uintptr_t end = used == slots ? arena->extent->end
                                      : align_down(arena_slot_start(arena, used), PAGE_BYTES);
        if (end <= page) continue;
        if (end - page >= least && space_count_flag(PAGE_DIRTY, page, end))
            return (struct range){page, end};
        page = end;
    }
    return (struct range){0};
}

static size_t release_runs(struct arena *arena, size_t least) {
    struct range pages =
        arena->is_open ? next_free_pages(arena, arena->start, least) : (struct range){0};
    if (!pages.end) return 0;

    /* Slots may be freed meanwhile, but none is taken. */
    struct lock *lock = &shards[arena->shard].lock;
    size_t released = 0;
    shard_withdraw(arena);
    safety_note_keys_lost(arena);
    arena->has_clean_pages = true;
    for (; pages.end; pages = next_free_pages(arena, pages.end, least)) {
        lock_release(lock);
        if (pages_would_cut_run(pages.start, pages.end)) /* Only their own copies go. */
            os_memory_release(pages.start, pages.end - pages.start);
        else if (pages_restore(pages.start, pages.end))
            released += pages_release(pages.start, pages.end);
        lock_acquire(lock);
    }
    shard_reinstate(arena);
    return released;
}

size_t slack_release(struct arena *arena) { return release_runs(arena, PAGE_BYTES); }

/* Returns whether it made a system call. */
static bool search_arena(struct slack_search *search, struct shard *shard) {
    struct arena *arena = CONTAINER_OF(shard->unsettled, struct arena, unsettled_link);
    bool is_spared = (search->only_unused && arena->was_taken_from) || arena->is_being_released ||
                     (search->only_long_runs && arena_slack(arena) <= arena->settled_slack &&
                      !arena_is_empty(arena));
    arena->was_taken_from = false;
    if (is_spared) {
        shard->unsettled = shard->unsettled->next;
        return false;
    }
    shard_settle(arena);
    if (search->only_long_runs) shard_unsettle(arena);
    size_t least = search->only_long_runs ? LONG_RUN_BYTES : PAGE_BYTES;
    size_t released = arena_may_go(arena) ? 0 : release_runs(arena, least);
    search->released_bytes += released;
    if (arena_may_go(arena)) shard_delete(arena);
    return released != 0;
}

bool slack_search_some(struct slack_search *search) {
    bool begins_shard = !search->arenas_left;
    if (begins_shard && search->shards_begun == shard_count) return false;
    search->shards_begun += begins_shard;
    struct shard *shard = &shards[search->shards_begun - 1];

    os_critical_enter();
    lock_acquire(&shard->lock);
    if (begins_shard) search->arenas_left = shard->unsettled_count;
    bool has_called = false;
    for (int count = 0; count < ARENAS_PER_STEP && search->arenas_left && !has_called; count++) {
        search->arenas_left = shard->unsettled ? search->arenas_left - 1 : 0;
        has_called = shard->unsettled && search_arena(search, shard);
    }
    shard_unlock(shard);
    os_critical_leave();
    return true;
}
