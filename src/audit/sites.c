#include "audit/sites.h"

#include "audit/leaks.h"
#include "audit/output.h"
#include "audit/rehearsal.h"
#include "profile/frames.h"
#include "profile/samples.h"
#include "profile/sampling.h"
#include "profile/store.h"

static struct sites sites;
static uint32_t *position_of_frame; /* 1 + the index in the list */
static size_t frame_count, period;

bool sites_begin(size_t sample_bytes) {
    period = sample_bytes;
    frame_count = frames.count;
    size_t most = min_size(frame_count, census.blocks + rehearsals.hidden.blocks);
    sites = (struct sites){census_scratch(most, sizeof *sites.list), 0};
    position_of_frame = census_scratch(frame_count, sizeof *position_of_frame);
    return sites.list && position_of_frame;
}

static struct site *site_of(uint32_t frame, uint32_t allocator) {
    if (!position_of_frame[frame]) {
        sites.list[sites.count].figures =
            (struct snapshot_site){.frame = frame, .allocator = allocator};
        position_of_frame[frame] = (uint32_t)++sites.count;
    }
    return &sites.list[position_of_frame[frame] - 1];
}

static void add_weighed(const struct census_block *block, const struct block_share *share,
                        uint64_t weight) {
    uint32_t frame = block->origin.site;
    if (frame >= frame_count || (period && frame == NO_FRAME)) return;
    struct site *site = site_of(frame, block->origin.allocator);
    struct snapshot_site *figures = &site->figures;
    uint8_t kind = census.verdicts[block->number];
    figures->kinds[kind].bytes += weight * block->size;
    figures->kinds[kind].blocks += weight;
    figures->rounding_bytes += weight * share->rounding_bytes;
    figures->pinned_bytes += weight * share->stranded_bytes;
    if (kind == LEAK_DEFINITE)
        figures->held_indirect_bytes += weight * leaks_indirect_bytes(block->number);
    if (kind != LEAK_REACHABLE) return;
    figures->generation_bytes[share->generation] += weight * block->size;
    /* The first and the last of a site's blocks often have pointers of their own, which would not
     * explain the rest. This settles on one in the later half. */
    site->reachable_seen++;
    if (site->reachable_seen == 1 ||
        (site->reachable_seen % 3 == 0 && is_power_of_two(site->reachable_seen / 3)))
        site->example = block->number;
}

void sites_add(const struct census_block *block, const struct block_share *share) {
    if (arenas_keep_origins) {
        add_weighed(block, share, sampling_weight(period, block->size));
        return;
    }
    struct block found = block_holding(block->start);
    if (found.arena && !arena_may_have_sample(found.arena, found.slot)) return;
    const struct sample *sample = samples_find(found);
    if (!sample) return;
    struct origin origin = {.site = sample->frame, .allocator = sample->allocator};
    /* Its rounding may be that of a sample, and not of the blocks that it stands for. */
    add_weighed(&(struct census_block){block->start, sample->size, block->number, origin},
                &(struct block_share){share->generation, 0, share->stranded_bytes}, sample->weight);
}

static void unscale(uint64_t *figure) { *figure = (*figure + WEIGHT_ONE / 2) / WEIGHT_ONE; }

static void unscale_amount(struct snapshot_amount *amount) {
    unscale(&amount->bytes);
    unscale(&amount->blocks);
}

/* The census knows best what is in use. */
static void write_site(struct snapshot_site *figures) {
    tally_place place = store_is_open() ? store_find_site(figures->frame) : 0;
    if (place) tally_read_site(the_tally, tally_at(the_tally, place), figures->usage);
    figures->usage[USAGE_IN_USE] = (struct snapshot_amount){0};
    for (size_t kind = 0; kind < LEAK_KIND_COUNT; kind++)
        amount_add(&figures->usage[USAGE_IN_USE], figures->kinds[kind]);
    figures->frame = output_frame(figures->frame);
    output_records(figures, 1);
}

static void write_sites_without_blocks(void) {
    for (const struct tally_site *site = NULL; (site = tally_next(the_tally, site, TALLY_SITE));)
        if (site->frame < frame_count && !position_of_frame[site->frame] &&
            tally_shows_site(site, period))
            write_site(&(struct snapshot_site){.frame = site->frame, .allocator = site->allocator});
}

struct sites sites_write(void) {
    const struct hidden_site *hidden = rehearsals.sites;
    for (uint32_t frame = 0; frame < min_size(rehearsals.site_count, frame_count); frame++)
        if (hidden[frame].weighed.blocks)
            site_of(frame, hidden[frame].allocator)->figures.hidden = hidden[frame].weighed;

    output_section(SECTION_SITES, sizeof(struct snapshot_site));
    for (struct site *site = sites.list; site < sites.list + sites.count; site++) {
        struct snapshot_site *figures = &site->figures;
        for (size_t kind = 0; kind < LEAK_KIND_COUNT; kind++) unscale_amount(&figures->kinds[kind]);
        for (size_t generation = 0; generation < SNAPSHOT_GENERATIONS; generation++)
            unscale(&figures->generation_bytes[generation]);
        unscale(&figures->held_indirect_bytes);
        unscale(&figures->rounding_bytes);
        unscale(&figures->pinned_bytes);
        unscale_amount(&figures->hidden);
        write_site(figures);
    }
    if (store_is_open()) write_sites_without_blocks();
    return sites;
}
