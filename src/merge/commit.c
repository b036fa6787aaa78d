#include "merge/commit.h"

#include <string.h>

#include "heap/safety.h"
#include "os/alias.h"
#include "os/page_probe.h"

struct pause {
    struct merge_commit *commit;
    const struct world *world;
    struct page_probe probe;
};

/* A parked thread goes on using the stack around its signal frame. */
static bool is_in_use_as_stack(const struct world *world, uintptr_t page) {
    for (size_t index = 0; index < world->count; index++) {
        uintptr_t frame = (uintptr_t)world->threads[index].context;
        if (frame && page + 2 * PAGE_BYTES - frame < 4 * PAGE_BYTES) return true;
    }
    return false;
}

/* A page splits the ordinary mapping that it is in, unless it is next to a merged one. */
static size_t mappings_needed(uintptr_t page) {
    if (page_is_merged(page)) return 0;
    uintptr_t next = page + PAGE_BYTES;
    return (size_t)!page_is_merged(page - PAGE_BYTES) +
           !(space_contains(next) && page_is_merged(next));
}

static enum obstacle obstacle_at(struct pause *pause, uintptr_t page) {
    if (is_in_use_as_stack(pause->world, page)) return OBSTACLE_STACK;
    if (space_count_flag(PAGE_ALTERED, page, page + PAGE_BYTES)) return OBSTACLE_PROTECTED;
    return os_page_is_plain(&pause->probe, page) ? NO_OBSTACLE : OBSTACLE_PROTECTED;
}

static void copy_granules(char *image, uintptr_t page, const struct page_mask *mask) {
    size_t first = 0, count = PAGE_BYTES / MIN_ALIGNMENT;
    while ((first = bits_find(mask->words, first, count, true)) < count) {
        size_t end = bits_find(mask->words, first, count, false);
        memcpy(image + first * MIN_ALIGNMENT, (char *)page + first * MIN_ALIGNMENT,
               (end - first) * MIN_ALIGNMENT);
        first = end;
    }
}

/* Keeps the pages that still fit together, and draws them into one image. Returns its granules. */
static size_t compose(struct pause *pause, struct group *group, char *image) {
    struct page_mask whole = {{0}};
    size_t kept = 0;
    memset(image, 0, PAGE_BYTES);
    for (size_t index = 0; index < group->count; index++) {
        uintptr_t page = group->pages[index];
        if (!*space_class(page) || !arena_can_merge(arena_at(page))) continue;
        struct page_mask mask = page_mask_of(arena_at(page), page);
        enum obstacle obstacle = obstacle_at(pause, page);
        if (obstacle != NO_OBSTACLE) pause->commit->unmerged_bytes[obstacle] += PAGE_BYTES;
        if (obstacle != NO_OBSTACLE || !page_mask_count(&mask) || !page_mask_join(&whole, &mask))
            continue;
        copy_granules(image, page, &mask);
        group->pages[kept++] = page;
    }
    group->count = kept;
    return page_mask_count(&whole);
}

static void dissolve(uintptr_t page, const char *image) {
    if (!page_is_merged(page)) return;
    safety_note_keys_lost(arena_at(page));
    if (os_alias_replace(page, PAGE_BYTES, -1, 0, image))
        space_clear_flag(PAGE_MERGED, page, page + PAGE_BYTES);
}

static bool map_group(struct merge_commit *commit, const struct group *group, int file,
                      size_t position, size_t segment) {
    for (size_t index = 0; index < group->count; index++) {
        uintptr_t page = group->pages[index];
        size_t needed = mappings_needed(page);
        if (needed > commit->spare_mappings) {
            commit->obstacle = OBSTACLE_MAPPING_LIMIT;
            commit->unmerged_bytes[OBSTACLE_MAPPING_LIMIT] += PAGE_BYTES;
            continue;
        }
        safety_note_keys_lost(arena_at(page));
        if (!os_alias_replace(page, PAGE_BYTES, file, position * PAGE_BYTES,
                              commit->images[position]))
            return false;
        commit->spare_mappings -= needed;
        commit->pages_done++;
        space_set_flag(PAGE_MERGED, page, page + PAGE_BYTES);
        struct unit_history *history = unit_history(page);
        history->segments[page_in_unit(page)] = (uint16_t)segment;
        history->written &= (uint16_t) ~(1U << page_in_unit(page));
    }
    /* A page that nothing has touched would be missing from the process's memory figures. */
    (void)*(volatile char *)group->pages[0];
    return true;
}

static bool merge_groups(struct pause *pause, struct merge_plan *plan, size_t segment) {
    ASSERT_WORLD_STOPPED();
    struct merge_commit *commit = pause->commit;
    size_t count = 0, granules = 0;
    for (size_t index = 0; index < plan->ready_count; index++) {
        struct group *group = &plan->ready[index];
        size_t used = compose(pause, group, commit->images[count]);
        if (group->count == 1) dissolve(group->pages[0], commit->images[count]);
        commit->pages_done += group->count == 1;
        if (group->count < 2) continue;
        plan->ready[count++] = *group;
        granules += used;
    }
    if (!count) return true;
    int file = os_alias_file_new(commit->images, count * PAGE_BYTES);
    bool succeeded = file >= 0;
    if (!succeeded) return false;
    merge_tables->segments[segment] =
        (struct segment){(uint32_t)count, (uint32_t)granules, (uint32_t)granules, 0};
    for (size_t index = 0; index < count && succeeded; index++)
        succeeded = map_group(commit, &plan->ready[index], file, index, segment);
    os_alias_file_close(file);
    return succeeded;
}

static size_t unused_segment(void) {
    size_t segment = 0;
    while (segment < MAX_SEGMENTS && merge_tables->segments[segment].pages) segment++;
    return segment;
}

bool merge_commit(struct merge_commit *commit, struct merge_plan *plan, const struct world *world) {
    struct pause pause = {commit, world, {0}};
    size_t segment = unused_segment();
    bool succeeded = true;
    commit->pages_done = 0;
    if (segment == MAX_SEGMENTS) commit->obstacle = OBSTACLE_MAPPING_LIMIT;
    if (world->has_io_workers) commit->obstacle = OBSTACLE_IO;
    if (commit->obstacle == NO_OBSTACLE) {
        enum probe_result probed = os_page_probe_open(&pause.probe);
        if (probed == PROBE_PAGES_HELD) commit->obstacle = OBSTACLE_IO;
        succeeded = probed != PROBE_FAILED;
    }
    if (commit->obstacle != NO_OBSTACLE) {
        commit->unmerged_bytes[commit->obstacle] += plan->ready_pages * PAGE_BYTES;
    } else if (succeeded) {
        succeeded = merge_groups(&pause, plan, segment);
        os_page_probe_close(&pause.probe);
    }
    plan->ready_count = plan->ready_pages = 0;
    return succeeded;
}
