/* An arena: one or more units, cut into slots of one size class, with no headers.
 *
 * A slot is free (its bit is set in free_map), in a thread's cache, or a live block. The heap keeps
 * no link in a slot, so a use after free cannot corrupt it and any free page can be released. */
#pragma once

#include "heap/extent.h"
#include "heap/pages.h"
#include "heap/size_class.h"

/* The states that the heap itself knows. Higher values are the collector's. */
enum { STATE_FREE, STATE_RECLAIMED, STATE_FIRST_LIVE };

/* Exact for offsets below 16 MB and slots up to 1 MB. */
enum { RECIPROCAL_SHIFT = 44 };

struct arena {
    /* Fixed for the arena's life. */
    uintptr_t start;
    uint64_t reciprocal;    /* of slot_bytes */
    uint8_t *states;        /* a byte for each slot, in the modes that keep block states */
    uint8_t *summary;       /* in the chunk */
    uint32_t *annotations;  /* the collector's word for each slot; it may be added later */
    uint64_t sampled_slots; /* changes too: the bit of each slot that has a sample */
    uint32_t slot_bytes, slot_count;
    uint8_t size_class, shard;

    /* Under the shard's lock. */
    bool is_open, has_clean_pages, has_reclaimed;

    bool is_unsettled, is_being_released;
    bool is_unusable;       /* its pages could not be restored as it was deleted */
    bool was_taken_from;    /* since the last search for free pages */
    uint32_t free_count;    /* the bits set in free_map */
    uint32_t lowest_free;   /* no slot below this one is free */
    uint32_t keyed_slots;   /* see heap/safety.h */
    uint32_t settled_slack; /* the part of arena_slack that has been searched for free pages */
    struct extent *extent;
    struct sample *samples;     /* see profile/samples.h */
    struct link link;           /* among the shard's arenas that have a free slot */
    struct link unsettled_link; /* among those that may have free pages to release */
    uint64_t free_map[];
};

/* Set before the first arena is made. */
INTERNAL bool arenas_keep_states, arenas_keep_origins;

/* The auditor's word for each slot. They follow the states, and start with any contents. */
ALWAYS_INLINE uint64_t *arena_origins(const struct arena *arena) {
    return (uint64_t *)(void *)(arena->states + align_up(arena->slot_count + 1, WORD_BITS));
}

static inline size_t arena_annotation_bytes(const struct arena *arena) {
    return (arena->slot_count + 1) * sizeof *arena->annotations;
}

ALWAYS_INLINE struct arena *arena_at(uintptr_t address) {
    return (struct arena *)*space_owner(address);
}

/* Gives slot_count or more for an address in the unused tail. */
ALWAYS_INLINE size_t arena_slot_of(const struct arena *arena, uintptr_t address) {
    return (address - arena->start) * arena->reciprocal >> RECIPROCAL_SHIFT;
}

ALWAYS_INLINE uint64_t arena_sample_bit(size_t slot) { return UINT64_C(1) << slot % WORD_BITS; }

ALWAYS_INLINE bool arena_may_have_sample(const struct arena *arena, size_t slot) {
    return LOAD(arena->sampled_slots) >> slot % WORD_BITS & 1;
}

ALWAYS_INLINE uintptr_t arena_slot_start(const struct arena *arena, size_t slot) {
    return arena->start + slot * arena->slot_bytes;
}

/* A guess at the memory that releasing its free pages would gain. It counts the free bytes, and
 * again the pages that the few blocks of a nearly empty arena cannot be holding. */
static inline size_t arena_slack(const struct arena *arena) {
    size_t free_bytes = (size_t)arena->free_count * arena->slot_bytes;
    return free_bytes +
           excess_over(free_bytes, (arena->slot_count - arena->free_count) * PAGE_BYTES);
}

static inline bool arena_is_empty(const struct arena *arena) {
    return arena->free_count == arena->slot_count;
}

/* Whether it can be deleted. An empty one in the middle of a merged run stays open. */
static inline bool arena_may_go(const struct arena *arena) {
    return arena_is_empty(arena) &&
           !(arena->is_open && pages_would_cut_run(arena->start, arena->extent->end));
}

/* The rest take an arena that no shard lists, and the caller holds no lock of the heap's. */

/* `in_demand` says that the class is being filled fast. Returns NULL when memory has run out. */
struct arena *arena_new(size_t size_class, size_t shard, bool in_demand);
/* Deletes all of a list that runs through `link`. */
void arenas_delete(struct link *arenas);
