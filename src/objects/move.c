#include "objects/move.h"

#include <string.h>

#include "gc/generation.h"
#include "heap/cache.h"
#include "objects/handles.h"

/* Unasked, objects move only if that empties this much. */
#define MIN_GAIN_BYTES (256 * KIB)

struct move_totals move_totals;

/* Where the next object of each class goes. On the collector's stack, which is no root. */
struct destinations {
    struct {
        uintptr_t next, end, arena_end;
    } of_class[CLASS_COUNT];
};

/* The first arena with annotations at or above this extent. */
static struct arena *annotated_arena_from(const struct extent *extent) {
    for (; extent; extent = extent->above)
        if (extent->use == EXTENT_ARENA && arena_at(extent->start)->annotations)
            return arena_at(extent->start);
    return NULL;
}

#define FOR_EACH_ANNOTATED_ARENA(arena)                                        \
    for (struct arena * (arena) = annotated_arena_from(extents.lowest); arena; \
         (arena) = annotated_arena_from((arena)->extent->above))

static const struct tenure_layout *live_layout(const struct arena *arena, size_t slot) {
    return state_is_live(arena->states[slot]) ? annotation_layout(arena->annotations[slot]) : NULL;
}

/* Flags the arena if it is to be emptied, and returns the bytes that that would gain. */
static size_t consider(struct arena *arena, enum move_policy policy) {
    size_t needed = 0, movable = 0, bytes = extent_size(arena->extent);
    for (size_t slot = 0; slot < arena->slot_count; slot++) {
        const struct tenure_layout *layout = live_layout(arena, slot);
        bool is_pinned = layout && arena->annotations[slot] & ANNOTATION_PINNED;
        move_totals.pinned_objects += is_pinned;
        movable += layout && !is_pinned;
        if (layout) needed += class_slot_bytes[size_class_of(layout->size)];
        if (!layout && state_is_live(arena->states[slot])) needed += arena->slot_bytes;
    }
    if (!movable || needed >= (policy == MOVE_ALL ? bytes / 8 * 7 : bytes / 2)) return 0;
    *arena->summary |= SUMMARY_EMPTYING;
    return bytes - needed;
}

static bool may_hold_objects(const struct extent *extent) {
    return extent->use == EXTENT_ARENA
               ? arena_at(extent->start)->annotations != NULL
               : extent->use == EXTENT_LARGE && annotation_layout(extent->annotation);
}

/* A field on a page that the program has protected could not be updated. */
static bool all_are_writable(const struct mappings *mappings) {
    for (const struct extent *extent = extents.lowest; extent; extent = extent->above) {
        for (uintptr_t at = extent->start; at < extent->end && may_hold_objects(extent);) {
            const struct mapping *mapping = os_mappings_find(mappings, at);
            if (!mapping || !mapping->writable) return false;
            at = mapping->end;
        }
    }
    return true;
}

static uintptr_t take_slot(struct destinations *destinations, size_t size) {
    size_t size_class = size_class_of(size);
    __auto_type to = &destinations->of_class[size_class];
    /* A pointer past the end of the arena would not lead back to the object. */
    if (to->next == to->end || to->next + size == to->arena_end) {
        shards_give_run(to->next, to->end);
        to->next = to->end = 0;
        struct arena *arena = shards_take_new_arena(thread_cache->shard, size_class);
        if (!arena) return 0;
        to->next = arena->start;
        to->end = arena_slot_start(arena, arena->slot_count);
        to->arena_end = arena->extent->end;
        if (!annotate_arena(arena)) return 0;
    }
    to->next += class_slot_bytes[size_class];
    return to->next - class_slot_bytes[size_class];
}

static bool move_one(struct destinations *destinations, struct arena *from, size_t slot,
                     size_t size) {
    uintptr_t old = arena_slot_start(from, slot), new = take_slot(destinations, size);
    if (!new) return false;
    struct arena *to = arena_at(new);
    size_t new_slot = arena_slot_of(to, new);
    uint32_t annotation = from->annotations[slot];
    memset(mempcpy((void *)new, (void *)old, size), 0, to->slot_bytes - size);
    to->states[new_slot] = from->states[slot];
    to->annotations[new_slot] = annotation;
    summary_add(to->summary, 1U << state_generation(from->states[slot]));
    if (annotation & ANNOTATION_WATCHED) {
        watch_at(annotation & ANNOTATION_NUMBER)->head.target = new;
        watch_at(annotation & ANNOTATION_NUMBER)->annotation = &to->annotations[new_slot];
    }
    from->annotations[slot] = ANNOTATION_MOVED;
    *(uintptr_t *)old = new;
    move_totals.moved_objects++;
    move_totals.moved_bytes += size;
    return true;
}

/* When memory runs out, the rest just stay where they are. */
static void empty_arenas(void) {
    struct destinations destinations = {0};
    bool has_room = true;
    FOR_EACH_ANNOTATED_ARENA(arena) {
        for (size_t slot = 0;
             has_room && *arena->summary & SUMMARY_EMPTYING && slot < arena->slot_count; slot++) {
            const struct tenure_layout *layout = live_layout(arena, slot);
            if (layout && !(arena->annotations[slot] & ANNOTATION_PINNED))
                has_room = move_one(&destinations, arena, slot, layout->size);
        }
    }
    for (size_t size_class = 1; size_class < CLASS_COUNT; size_class++)
        shards_give_run(destinations.of_class[size_class].next,
                        destinations.of_class[size_class].end);
}

/* A reference keeps its tag, and its offset into the object. */
static uintptr_t forward(uintptr_t reference) {
    struct block block = block_holding(cpu_untagged(reference));
    const uint32_t *annotation = block_annotation(block);
    if (!annotation || *annotation != ANNOTATION_MOVED) return reference;
    return reference - block.start + *(const uintptr_t *)block.start;
}

static void redirect_fields(uintptr_t object, const struct tenure_layout *layout) {
    for (size_t index = 0; layout && index < layout->count; index++) {
        uintptr_t *field = (uintptr_t *)(object + layout->offsets[index]), moved = forward(*field);
        if (moved != *field) *field = moved; /* A needless store would cost a write fault. */
    }
}

static void redirect_all(void) {
    for (const struct extent *extent = extents.lowest; extent; extent = extent->above)
        if (extent->use == EXTENT_LARGE && state_is_live(extent->state))
            redirect_fields(extent->start, annotation_layout(extent->annotation));
    FOR_EACH_ANNOTATED_ARENA(arena) {
        for (size_t slot = 0; slot < arena->slot_count; slot++)
            redirect_fields(arena_slot_start(arena, slot), live_layout(arena, slot));
    }
    handles_redirect(forward);
}

/* Drops the pins, and frees the slots that objects have left. This may delete the arena. */
static void tidy(struct arena *arena) {
    size_t vacated = 0;
    *arena->summary &= (uint8_t)~SUMMARY_EMPTYING;
    for (size_t slot = 0; slot < arena->slot_count; slot++) {
        arena->annotations[slot] &= ~(uint32_t)ANNOTATION_PINNED;
        if (arena->annotations[slot] != ANNOTATION_MOVED) continue;
        arena->annotations[slot] = 0;
        arena->states[slot] = STATE_RECLAIMED;
        bits_set(arena->free_map, slot, slot + 1);
        vacated++;
    }
    if (!vacated) return;
    struct shard *shard = &shards[arena->shard];
    arena->has_reclaimed = true;
    lock_acquire(&shard->lock);
    shard_note_freed(arena, vacated, 0);
    shard_unlock(shard);
}

void move_objects(enum move_policy policy, const struct mappings *mappings) {
    ASSERT_WORLD_STOPPED();
    if (!layout_area) return;
    size_t gain = 0;
    move_totals.pinned_objects = 0;
    FOR_EACH_ANNOTATED_ARENA(arena) gain += consider(arena, policy);
    if (policy != MOVE_NOTHING && gain >= (policy == MOVE_ALL ? 1 : MIN_GAIN_BYTES) &&
        all_are_writable(mappings)) {
        empty_arenas();
        redirect_all();
    }
    for (struct arena *arena = annotated_arena_from(extents.lowest), *next; arena; arena = next) {
        next = annotated_arena_from(arena->extent->above);
        tidy(arena);
    }
}
