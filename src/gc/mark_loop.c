/* Every heap address has one of a few rare values as its top byte. A vector compare finds those
 * bytes at any offset, so unaligned and tagged pointers cost no more to find than plain ones. */
#include "gc/mark_loop.h"

#include <string.h>

#include "gc/annotation.h"
#include "os/area.h"
#include "os/pages.h"
#include "os/side_stack.h"

/* Room above the limit for putting back the pieces of a range. */
enum { STACK_RESERVE = 16 };

/* Ranges that are read together: enough for the first prefetch to land before the last is made. */
enum { BATCH = 96 };

/* A pointer may straddle two slices, so they overlap; by this much, to keep their alignment. */
enum { SLICE_OVERLAP = WORD_BITS, SLICE_WORDS = SCAN_SLICE_BYTES / WORD_BITS + 1 };

/* Blocks that were allocated together are often reached together, so for a tiny one this far ahead
 * is fetched too.
 */
enum { NEIGHBOURHOOD_BYTES = 512 };

/* What the loop reads and never changes. It works on a copy, which can live in registers. */
struct heap_view {
    struct cpu_filter filter;
    uintptr_t base;
    size_t span;
    const struct chunk *chunks;
};

static struct heap_view heap_view;
static cpu_filter_function *filter_long;

void markers_prepare(void) {
    if (!filter_long) filter_long = cpu_choose_filter();
    heap_view = (struct heap_view){space_address_filter(), space.base, space.span, space.chunks};
}

void marker_reset(struct marker *marker) {
    memset(marker, 0, offsetof(struct marker, stack));
    size_t room = os_area_bytes_from((uintptr_t)marker->stack) / sizeof *marker->stack;
    marker->top = marker->stack;
    marker->limit = marker->stack + min_size(room, MARK_STACK_RANGES) - STACK_RESERVE;
}

ALWAYS_INLINE bool is_full(const struct marker *marker, const struct range *top) {
    return top >= marker->limit;
}

NEVER_INLINE static void drop(struct marker *marker, uintptr_t start) {
    __atomic_fetch_or(summary_of_unit(start), SUMMARY_DROPPED, __ATOMIC_RELEASE);
    marker->dropped = true;
}

NEVER_INLINE static void drop_slot(struct marker *marker, const struct arena *arena, size_t slot) {
    STORE(arena->states[slot], LOAD(arena->states[slot]) | STATE_DROPPED);
    drop(marker, arena->start);
}

/* A range with this bit in its start is an object, and its end is the address of its layout. */
enum { IS_OBJECT = 1 };

NEVER_INLINE static struct range *visit_large(struct marker *marker, struct range *top,
                                              uintptr_t address) {
    struct extent *block = large_find(address);
    uint8_t promoted = block ? generations.promoted[LOAD(block->state)] : 0;
    if (!promoted) return top;
    STORE(block->state, promoted);
    /* What is in use of a sparse one is counted as it is scanned. */
    if (extent_size(block) < SPARSE_BLOCK_BYTES) marker->marked_bytes[OLDEST] += extent_size(block);
    const struct tenure_layout *layout = annotation_layout(block->annotation);
    /* Tracing an object reads every reference, even on a closed page that holds nothing. */
    if (is_full(marker, top) || extent_size(block) >= SPARSE_BLOCK_BYTES ||
        (layout && space_count_flag(PAGE_ALTERED, block->start, block->end)))
        drop(marker, block->start);
    else if (!layout)
        *top++ = (struct range){block->start, block->end};
    else if (layout->count)
        *top++ = (struct range){block->start | IS_OBJECT, (uintptr_t)layout};
    return top;
}

/* The source generation of a pointer found by tracing, where none is younger. */
enum { TRACED = 0 };

static struct range *pin(struct marker *marker, struct range *top, const struct arena *arena,
                         size_t slot, size_t inside, unsigned source_generation);

ALWAYS_INLINE void prefetch_block(uintptr_t address, size_t bytes) {
    size_t ahead = bytes <= CACHE_LINE_BYTES ? NEIGHBOURHOOD_BYTES : CACHE_LINE_BYTES;
    __builtin_prefetch((const void *)address);
    __builtin_prefetch((const void *)(address + ahead));
    __builtin_prefetch((const void *)(address + min_size(bytes - 1, (size_t)2 * CACHE_LINE_BYTES)));
}

/* The owner is 0 if there is nothing to do. */

ALWAYS_INLINE struct location locate(const struct heap_view *view, uintptr_t address,
                                     unsigned source_generation) {
    size_t offset = address - view->base, unit = space_unit_in_chunk(address);
    if (UNLIKELY(offset >= view->span)) return (struct location){0};
    const struct chunk *chunk = &view->chunks[offset / CHUNK_BYTES];
    if (source_generation != TRACED &&
        LOAD(chunk->summaries[unit]) == (SUMMARY_SPARED | 1 << OLDEST))
        return (struct location){0};
    struct location target = block_locate(chunk, address);
    if (LIKELY(owner_is_arena(target.owner)))
        __builtin_prefetch(&((const struct arena *)target.owner)->states[target.slot]);
    return target;
}

/* Two markers may both find a block unmarked. They store the same state and both scan it, which
 * costs less than an atomic exchange for every block. */
ALWAYS_INLINE struct range *mark_target(struct marker *marker, struct range *top,
                                        struct location target, unsigned source_generation,
                                        bool is_declared) {
    uintptr_t address = target.address;
    if (UNLIKELY(target.owner & OWNER_IS_EXTENT)) return visit_large(marker, top, address);
    if (UNLIKELY(!target.owner)) return top;

    const struct arena *arena = (const struct arena *)target.owner;
    size_t slot = target.slot, bytes = arena->slot_bytes;
    size_t inside = address - arena_slot_start(arena, slot);
    const uint32_t *annotations = arena->annotations;
    if (UNLIKELY(annotations) && !is_declared)
        top = pin(marker, top, arena, slot, inside, source_generation);
    uint8_t *summary = arena->summary, *place = &arena->states[slot];
    uint8_t state = LOAD(*place), promoted = generations.promoted[state];
    if (source_generation != TRACED)
        marker->points_to_younger |=
            state_generation(promoted ? promoted : state) < source_generation;
    if (!promoted) return top;

    STORE(*place, promoted);
    prefetch_block(address, bytes);
    summary_add(summary, 1U << state_generation(promoted));
    marker->marked_bytes[state_generation(state)] += bytes;
    /* As a branch, this lets the processor go on down a list before the arithmetic is done. */
    if (UNLIKELY(inside)) {
        address -= inside;
        COMPILER_BARRIER();
    }
    const struct tenure_layout *layout =
        UNLIKELY(annotations) ? annotation_layout(LOAD(annotations[slot])) : NULL;
    if (UNLIKELY(is_full(marker, top)))
        drop_slot(marker, arena, slot);
    else if (LIKELY(!layout))
        *top++ = (struct range){address, address + bytes};
    else if (layout->count)
        *top++ = (struct range){address | IS_OBJECT, (uintptr_t)layout};
    return top;
}

ALWAYS_INLINE struct range *visit(struct marker *marker, const struct heap_view *view,
                                  struct range *top, uintptr_t address, unsigned source_generation,
                                  bool is_declared) {
    return mark_target(marker, top, locate(view, address, source_generation), source_generation,
                       is_declared);
}

/* A word that only may be a pointer cannot be rewritten, so what it points to cannot move. It may
 * also be the pointer past the end of a moved object that fills the slot before. */
NEVER_INLINE static struct range *pin(struct marker *marker, struct range *top,
                                      const struct arena *arena, size_t slot, size_t inside,
                                      unsigned source_generation) {
    annotation_pin(&arena->annotations[slot]);
    const struct tenure_layout *before =
        slot && !inside ? annotation_layout(LOAD(arena->annotations[slot - 1])) : NULL;
    if (!before || before->size != arena->slot_bytes) return top;
    annotation_pin(&arena->annotations[slot - 1]);
    return visit(marker, &heap_view, top, arena_slot_start(arena, slot - 1), source_generation,
                 true);
}

NEVER_INLINE static struct range *trace_object(struct marker *marker, struct range *top,
                                               struct range range) {
    const struct tenure_layout *layout = (const struct tenure_layout *)range.end;
    for (size_t index = 0; index < layout->count; index++) {
        uintptr_t field =
            *(const volatile uintptr_t *)(range.start - IS_OBJECT + layout->offsets[index]);
        top = visit(marker, &heap_view, top, cpu_untagged(field), TRACED, true);
        STORE(marker->top, top); /* The next field may fault. */
    }
    return top;
}

void marker_visit_reference(struct marker *marker, uintptr_t address) {
    marker->top = visit(marker, &heap_view, marker->top, address, TRACED, true);
}

ALWAYS_INLINE uint64_t filter_short(const struct heap_view *view, const char *bytes, size_t size) {
    uint64_t matches = 0;
    for (size_t at = 0; at < size; at += CPU_FILTER_STEP)
        matches |= cpu_filter_step(view->filter, bytes + at) << at;
    return matches;
}

/* An address whose top byte comes this early would start before the range. */
#define TOO_EARLY ((UINT64_C(1) << (CPU_ADDRESS_BYTES - 1)) - 1)

/* Fills `matches` and returns how many words it has. Only this can fault, and it comes before
 * anything is marked. */
ALWAYS_INLINE size_t filter_slice(const struct heap_view *view, struct range range,
                                  uint64_t *matches) {
    const char *bytes = (const char *)range.start;
    size_t size = range.end - range.start, words = size / WORD_BITS;
    filter_long(&heap_view.filter, bytes, words, matches);
    matches[words] = filter_short(view, bytes + words * WORD_BITS, size % WORD_BITS);
    matches[0] &= ~TOO_EARLY;
    return words + 1;
}

ALWAYS_INLINE struct location *locate_matches(const struct heap_view *view, struct location *next,
                                              uintptr_t start, uint64_t found) {
    for (; found; found &= found - 1)
        *next++ =
            locate(view, cpu_address_ending_at((const char *)start + lowest_bit(found)), TRACED);
    return next;
}

ALWAYS_INLINE struct location *locate_in(const struct heap_view *view, struct location *next,
                                         struct range range) {
    size_t size = range.end - range.start;
    if (LIKELY(size <= WORD_BITS))
        return locate_matches(view, next, range.start,
                              filter_short(view, (const char *)range.start, size) & ~TOO_EARLY);
    uint64_t matches[SLICE_WORDS];
    for (size_t word = 0, words = filter_slice(view, range, matches); word < words; word++)
        next = locate_matches(view, next, range.start + word * WORD_BITS, matches[word]);
    return next;
}

/* Old and young slots alternate unpredictably, so the candidates are sorted out without a branch,
 * and only then visited. */
static void scan_current(void *argument) {
    struct marker *marker = argument;
    struct heap_view view = heap_view;
    const struct arena *source = marker->source;
    uintptr_t start = marker->scanning.start;
    uint64_t matches[SLICE_WORDS];
    struct {
        uint16_t offset, generation;
    } candidates[SCAN_SLICE_BYTES + 1];
    size_t count = 0;
    for (size_t word = 0, words = filter_slice(&view, marker->scanning, matches); word < words;
         word++) {
        for (uint64_t found = matches[word]; found; found &= found - 1) {
            size_t offset = word * WORD_BITS + lowest_bit(found);
            unsigned generation =
                source ? generations
                             .spared[LOAD(source->states[arena_slot_of(source, start + offset)])]
                       : OLDEST;
            candidates[count].offset = (uint16_t)offset;
            candidates[count].generation = (uint16_t)generation;
            count += generation != 0;
        }
    }
    struct range *top = marker->top;
    for (size_t index = 0; index < count; index++) {
        unsigned generation = candidates[index].generation;
        uintptr_t field = start + candidates[index].offset - (CPU_ADDRESS_BYTES - 1);
        struct block holder = UNLIKELY(layout_area) ? block_holding(field) : (struct block){0};
        const struct tenure_layout *layout = block_layout(holder);
        if (layout && !layout_has_reference_at(layout, field - holder.start)) continue;
        if (generation == TRACED) __builtin_unreachable();
        top = visit(marker, &view, top,
                    cpu_address_ending_at((const char *)start + candidates[index].offset),
                    generation, layout != NULL);
    }
    marker->top = top;
}

/* Scans what it can of a slice that faulted: each page's share, alone. */
static void scan_around_fault(struct marker *marker, uintptr_t fault) {
    struct range slice = marker->scanning;
    marker->met_fault = true;
    os_pages_note_fault(fault);
    if (slice.start & IS_OBJECT) {
        struct block object = block_holding(slice.start);
        if (object.arena)
            drop_slot(marker, object.arena, object.slot);
        else
            drop(marker, object.start);
        return;
    }
    for (uintptr_t start = slice.start, end; start < slice.end; start = end) {
        end = min_size(align_down(start, PAGE_BYTES) + PAGE_BYTES, slice.end);
        marker->scanning = (struct range){start, end};
        if (start / PAGE_BYTES != fault / PAGE_BYTES && os_try(scan_current, marker))
            os_pages_note_fault(start);
    }
    marker->points_to_younger = true;
}

bool marker_scan(struct marker *marker, struct range range, const struct arena *source) {
    marker->scanning = range;
    marker->source = source;
    marker->points_to_younger = false;
    uintptr_t fault = os_try(scan_current, marker);
    if (fault) scan_around_fault(marker, fault);
    marker->source = NULL;
    return marker->points_to_younger;
}

struct drain {
    struct marker *marker;
    size_t steps;
};

/* Takes the object, or the first slice of the long range, that is on top of the stack. */
static void trace_unusual(struct marker *marker) {
    struct range *top = marker->top - 1, range = *top;
    if (range.start & IS_OBJECT) {
        marker->reading = NULL;
        marker->scanning = range;
        marker->top = top;
        COMPILER_BARRIER();
        marker->top = trace_object(marker, top, range);
        return;
    }
    top->start += SCAN_SLICE_BYTES - SLICE_OVERLAP;
    *marker->top++ = (struct range){range.start, range.start + SCAN_SLICE_BYTES};
}

ALWAYS_INLINE bool is_usual(const struct range *range) {
    return LOAD(range->end) - LOAD(range->start) <= SCAN_SLICE_BYTES; /* An object's never is. */
}

/* Works in batches: first it only reads, to locate what several ranges point to, and then it marks.
 * That way the cache misses of a batch overlap, and no load waits for the address of a store. */
static void drain(void *argument) {
    struct marker *marker = ((struct drain *)argument)->marker;
    struct heap_view view = heap_view;
    struct location targets[BATCH + SCAN_SLICE_BYTES];
    for (size_t steps = ((struct drain *)argument)->steps; steps && marker_depth(marker); steps--) {
        struct range *top = marker->top, *bottom = top - min_size(marker_depth(marker), BATCH);
        if (UNLIKELY(!is_usual(top - 1))) {
            trace_unusual(marker);
            continue;
        }
        struct location *end = targets;
        do {
            STORE(marker->reading, --top);
            COMPILER_BARRIER();
            end = locate_in(&view, end, (struct range){LOAD(top->start), LOAD(top->end)});
        } while (top > bottom && end < targets + BATCH && LIKELY(is_usual(top - 1)));
        for (const struct location *target = targets; target < end; target++)
            top = mark_target(marker, top, *target, TRACED, false);
        marker->top = top;
    }
}

bool marker_drain(struct marker *marker, size_t steps) {
    uintptr_t fault = os_try(drain, &(struct drain){marker, steps});
    if (fault) {
        /* The batch is still on the stack, and will be read again without this range. */
        if (marker->reading) {
            marker->scanning = *marker->reading;
            *marker->reading = (struct range){0};
        }
        scan_around_fault(marker, fault);
    }
    return marker_depth(marker) != 0;
}
