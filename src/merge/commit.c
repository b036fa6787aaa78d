#include "merge/commit.h"

#include <string.h>

#include "heap/pages.h"
#include "heap/safety.h"
#include "os/alias.h"
#include "os/clock.h"
#include "os/page_probe.h"
#include "os/process.h"

#define LONGEST_WORK (11 * MILLISECOND / 2)

struct pause {
    struct merge_commit *commit;
    const struct world *world;
    struct page_probe probe;
    size_t promised_mappings;
    size_t segment;
    uint64_t start_time;
};

#define FOR_EACH_PAGE(page, run) \
    for (uintptr_t page = (run).start; (page) < run_end(run); (page) += PAGE_BYTES)

static void blame(struct run run, enum obstacle obstacle) {
    FOR_EACH_PAGE(page, run) unit_history(page)->obstacles[page_in_unit(page)] = (uint8_t)obstacle;
}

/* A parked thread goes on using the stack around its signal frame. */
static bool is_in_use_as_stack(const struct world *world, uintptr_t page) {
    for (size_t index = 0; index < world->count; index++) {
        uintptr_t frame = (uintptr_t)world->threads[index].context;
        if (frame && page + 2 * PAGE_BYTES - frame < 4 * PAGE_BYTES) return true;
    }
    return false;
}

static enum obstacle obstacle_at(struct pause *pause, uintptr_t page) {
    if (is_in_use_as_stack(pause->world, page)) return OBSTACLE_STACK;
    if (space_count_flag(PAGE_ALTERED, page, page + PAGE_BYTES)) return OBSTACLE_PROTECTED;
    return os_page_is_plain(&pause->probe, page) ? NO_OBSTACLE : OBSTACLE_PROTECTED;
}

/* An empty arena that its shard holds in reserve may be deleted at any time. */
static bool may_replace(struct pause *pause, uintptr_t page, bool is_merging) {
    const struct arena *arena = *space_class(page) ? arena_at(page) : NULL;
    if (!arena || !arena_can_merge(arena)) return false;
    if (is_merging ? arena_is_empty(arena) && !arena->is_open : !page_is_merged(page)) return false;
    enum obstacle obstacle = obstacle_at(pause, page);
    if (obstacle != NO_OBSTACLE) blame((struct run){page, 1, 0}, obstacle);
    return obstacle == NO_OBSTACLE;
}

/* Lists the stretches of the run that can be replaced now. */
static void take_pieces(struct pause *pause, struct run run) {
    struct merge_commit *commit = pause->commit;
    bool is_merging = run.place != NO_PLACE;
    for (size_t first = 0, end = 0; first < run.pages; first = ++end) {
        while (end < run.pages && may_replace(pause, run.start + end * PAGE_BYTES, is_merging))
            end++;
        struct run piece = {run.start + first * PAGE_BYTES, (uint16_t)(end - first),
                            is_merging ? (uint16_t)(run.place + first) : NO_PLACE};
        if (!piece.pages || commit->piece_count == COUNT_OF(commit->pieces)) continue;
        ptrdiff_t added = pages_mappings_added(piece.start, run_end(piece), is_merging);
        size_t promised = pause->promised_mappings + (added > 0 ? (size_t)added : 0);
        if (promised > commit->spare_mappings) {
            if (is_merging) blame(piece, OBSTACLE_MAPPINGS);
            continue;
        }
        pause->promised_mappings = promised;
        commit->pieces[commit->piece_count++] = piece;
        commit->pages_done += piece.pages;
        commit->work_done += piece.pages + MAPPING_WORK - 1U;
    }
}

static void charge(struct merge_commit *commit, ptrdiff_t mappings) {
    commit->spare_mappings = mappings < 0 ? commit->spare_mappings + (size_t)-mappings
                                          : excess_over(commit->spare_mappings, (size_t)mappings);
}

/* Copies the granules in use to the image, or else tells whether it has them already. */
static bool match_granules(char *image, uintptr_t page, const struct page_mask *mask, bool copies) {
    size_t first = 0;
    while ((first = bits_find(mask->words, first, PAGE_GRANULES, true)) < PAGE_GRANULES) {
        size_t end = bits_find(mask->words, first, PAGE_GRANULES, false);
        size_t at = first * MIN_ALIGNMENT, size = (end - first) * MIN_ALIGNMENT;
        if (copies)
            memcpy(image + at, (char *)page + at, size);
        else if (memcmp(image + at, (char *)page + at, size) != 0)
            return false;
        first = end;
    }
    return true;
}

/* Moves the pieces from their places in the plan to places in a file with no gaps. Returns its
 * length. */
static size_t close_gaps(struct merge_commit *commit, size_t first) {
    memset(commit->positions, 0, sizeof commit->positions);
    struct run *end = commit->pieces + commit->piece_count;
    for (const struct run *piece = commit->pieces; piece < end; piece++)
        for (size_t index = 0; index < piece->pages; index++)
            commit->positions[piece->place - first + index] = 1;
    uint16_t count = 0;
    for (size_t index = 0; index < MAX_SEGMENT_PAGES; index++)
        if (commit->positions[index]) commit->positions[index] = count++;
    for (struct run *piece = commit->pieces; piece < end; piece++)
        piece->place = commit->positions[piece->place - first];
    return count;
}

/* As in the plan, the earlier of two pages that clash gets the place. */
static void draw(struct merge_commit *commit, struct run piece) {
    FOR_EACH_PAGE(page, piece) {
        size_t place = piece.place + (page - piece.start) / PAGE_BYTES;
        struct page_mask mask = page_mask_of(arena_at(page), page);
        if (page_is_light(page_mask_count(&mask)) && page_mask_join(&commit->masks[place], &mask))
            match_granules(commit->images[place], page, &mask, true);
    }
}

/* The new mapping is made whole elsewhere, and then takes the pages' place in one call. */
static bool merge_piece(struct pause *pause, struct run piece, int file) {
    struct merge_commit *commit = pause->commit;
    size_t size = piece.pages * PAGE_BYTES, granules = 0;
    uint64_t copied[MAX_RUN_PAGES / WORD_BITS] = {0};
    char *view = os_alias_view(file, piece.place * PAGE_BYTES, size);
    if (!view) return false;
    for (size_t index = 0; index < piece.pages; index++) {
        uintptr_t page = piece.start + index * PAGE_BYTES;
        struct page_mask mask = page_mask_of(arena_at(page), page);
        safety_note_keys_lost(arena_at(page));
        if (match_granules(commit->images[piece.place + index], page, &mask, false)) {
            granules += page_mask_count(&mask);
            continue;
        }
        memcpy(view + index * PAGE_BYTES, (char *)page, PAGE_BYTES);
        bits_set(copied, index, index + 1);
    }
    ptrdiff_t added = pages_mappings_added(piece.start, run_end(piece), true);
    space_mark_dirty(piece.start, run_end(piece));
    if (!os_alias_install(view, piece.start, size,
                          bits_find(copied, 0, piece.pages, true) < piece.pages))
        return false;
    charge(commit, added);
    pages_note_mapping(piece.start, run_end(piece), true);
    merge_tables->segments[pause->segment].granules += (uint32_t)granules;

    for (size_t index = 0; index < piece.pages; index++) {
        uintptr_t page = piece.start + index * PAGE_BYTES;
        struct unit_history *history = unit_history(page);
        size_t in_unit = page_in_unit(page);
        history->segments[in_unit] = (uint16_t)pause->segment;
        history->written &= (uint16_t) ~(1U << in_unit);
        if (!bits_test(copied, index)) continue;
        history->written |= (uint16_t)(1U << in_unit);
        page_note_left_out(page);
    }
    return true;
}

/* Takes what lies on the plan's next pages, or on the last ones if that was left unfinished. */
static void take_stretch(struct pause *pause, const struct merge_plan *plan, size_t work) {
    struct merge_commit *commit = pause->commit;
    size_t first = commit->place, end = commit->end_place;
    for (size_t sum = 0; !commit->resume_from && end < plan->file.used &&
                         end - first < MAX_SEGMENT_PAGES && sum < work;)
        sum += plan->work[end++];
    commit->end_place = end;
    for (const struct run *run = plan->runs; run < plan->runs + plan->run_count; run++) {
        size_t done = excess_over(commit->resume_from, run->start) / PAGE_BYTES;
        size_t low = max_size(run->place + done, first),
               high = min_size(run->place + run->pages, end);
        if (low < high)
            take_pieces(pause, (struct run){run->start + (low - run->place) * PAGE_BYTES,
                                            (uint16_t)(high - low), (uint16_t)low});
    }
}

/* A fault can take many times as long as the last one did, so the estimate of work is not enough.
 */
static bool is_overdue(const struct pause *pause) {
    return os_thread_time() - pause->start_time > LONGEST_WORK;
}

/* Makes a segment of a stretch of the plan's file. */
static bool merge_stretch(struct pause *pause, const struct merge_plan *plan, size_t work) {
    struct merge_commit *commit = pause->commit;
    size_t first = commit->place;
    /* The rest then needs a second file, so this must not become the rule on a slow machine. */
    bool may_break_off = !commit->resume_from && work > FIRST_PAUSE_WORK;
    take_stretch(pause, plan, work);
    commit->resume_from = 0;
    commit->place = commit->end_place;
    size_t count = close_gaps(commit, first);
    if (!count) return true;
    memset(commit->masks, 0, count * sizeof *commit->masks);
    memset(commit->images, 0, count * PAGE_BYTES);
    for (size_t index = 0; index < commit->piece_count; index++)
        draw(commit, commit->pieces[index]);
    int file = os_alias_file_new(commit->images, count * PAGE_BYTES);
    if (file < 0) return false;
    merge_tables->segments[pause->segment] =
        (struct segment){os_alias_anchor(file, count * PAGE_BYTES), (uint16_t)count,
                         .has_runs = plan->run_pages > 1};
    for (size_t index = 0; index < count; index++)
        merge_tables->segments[pause->segment].first_granules +=
            (uint32_t)page_mask_count(&commit->masks[index]);
    charge(commit, 1);
    bool succeeded = true;
    for (size_t index = 0; index < commit->piece_count && succeeded; index++) {
        if (may_break_off && is_overdue(pause)) {
            commit->resume_from = commit->pieces[index].start;
            commit->place = first;
            break;
        }
        succeeded = merge_piece(pause, commit->pieces[index], file);
    }
    os_alias_file_close(file);
    return succeeded;
}

static void dissolve(struct merge_commit *commit, struct run piece) {
    for (size_t index = 0; index < piece.pages; index++) {
        uintptr_t page = piece.start + index * PAGE_BYTES;
        commit->masks[index] = page_mask_of(arena_at(page), page);
        match_granules(commit->images[index], page, &commit->masks[index], true);
        safety_note_keys_lost(arena_at(page));
    }
    ptrdiff_t added = pages_mappings_added(piece.start, run_end(piece), false);
    if (!os_alias_restore(piece.start, piece.pages * PAGE_BYTES)) return;
    charge(commit, added);
    pages_note_mapping(piece.start, run_end(piece), false);
    for (size_t index = 0; index < piece.pages; index++) {
        uintptr_t page = piece.start + index * PAGE_BYTES;
        if (page_mask_count(&commit->masks[index])) {
            match_granules((char *)page, (uintptr_t)commit->images[index], &commit->masks[index],
                           true);
            commit->work_done += 2;
        } else {
            space_mark_clean(page, page + PAGE_BYTES);
            arena_at(page)->has_clean_pages = true;
        }
    }
}

static void dissolve_some(struct pause *pause, const struct merge_plan *plan, size_t work) {
    struct merge_commit *commit = pause->commit;
    for (; commit->run < plan->run_count && commit->work_done < work &&
           !(commit->work_done && is_overdue(pause));
         commit->run++) {
        if (plan->runs[commit->run].place != NO_PLACE) continue;
        commit->piece_count = pause->promised_mappings = 0;
        take_pieces(pause, plan->runs[commit->run]);
        for (size_t index = 0; index < commit->piece_count; index++)
            dissolve(commit, commit->pieces[index]);
    }
}

static uintptr_t skip_small_blocks(uintptr_t address) {
    for (size_t size_class;
         (size_class = space_class_or_0(address)) && class_slot_bytes[size_class] < PAGE_BYTES;)
        address = align_down(address, UNIT_BYTES) + UNIT_BYTES;
    return address;
}

static size_t unused_segment(void) {
    size_t segment = 0;
    while (segment < MAX_SEGMENTS && merge_tables->segments[segment].pages) segment++;
    return segment;
}

static void give_up(struct merge_commit *commit, const struct merge_plan *plan) {
    for (const struct run *run = plan->runs; run < plan->runs + plan->run_count; run++) {
        size_t done = min_size(excess_over(commit->place, run->place), run->pages);
        if (run->place != NO_PLACE)
            blame((struct run){run->start + done * PAGE_BYTES, (uint16_t)(run->pages - done), 0},
                  commit->obstacle);
    }
    commit->run = plan->run_count;
}

bool merge_commit(struct merge_commit *commit, const struct merge_plan *plan,
                  const struct world *world, size_t work) {
    struct pause pause = {commit, world, .promised_mappings = 1 /* the anchor */,
                          .segment = unused_segment()};
    commit->pages_done = commit->work_done = commit->piece_count = commit->work_time = 0;
    if (pause.segment == MAX_SEGMENTS) commit->obstacle = OBSTACLE_MAPPINGS;
    if (world->has_io_workers) commit->obstacle = OBSTACLE_IO;
    if (commit->obstacle == NO_OBSTACLE) {
        enum probe_result probed =
            os_page_probe_open(&pause.probe, space.base + space.span, skip_small_blocks);
        if (probed == PROBE_FAILED) return false;
        if (probed == PROBE_PAGES_HELD) commit->obstacle = OBSTACLE_IO;
    }
    if (commit->obstacle != NO_OBSTACLE) {
        give_up(commit, plan);
        return true;
    }
    ASSERT_WORLD_STOPPED();
    pause.start_time = os_thread_time();
    bool succeeded = commit->place == plan->file.used || merge_stretch(&pause, plan, work);
    if (succeeded && commit->place == plan->file.used) dissolve_some(&pause, plan, work);
    os_page_probe_close(&pause.probe);
    commit->work_time = os_thread_time() - pause.start_time;
    return succeeded;
}
