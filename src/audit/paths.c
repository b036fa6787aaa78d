#include "audit/paths.h"

#include "audit/live_roots.h"
#include "audit/output.h"
#include "base/sort.h"

/* A long path keeps half of its steps from each end. */
enum { MAX_PATHS = 256, MAX_STEPS = 16, HALF = MAX_STEPS / 2 };

/* Many sites may hang from the end of one long list. No path is begun after this many links. */
enum { LINK_BUDGET = 50 * 1000 * 1000 };

struct run {
    uint32_t site, last, held; /* `last` is nearest to the example, and points to `held` */
    size_t blocks;
};

/* From the example toward its root. Beyond HALF the runs go round a ring. */
struct chain {
    struct run runs[MAX_STEPS];
    size_t count, omitted_blocks, links;
    const struct root *root;
};

static struct run *run_at(struct chain *chain, size_t index) {
    return &chain->runs[index < HALF ? index : HALF + index % HALF];
}

static void climb(struct chain *chain, uint32_t number) {
    for (uint32_t held = number; !chain->root; chain->links++) {
        uint32_t site = census_block(number).origin.site;
        if (!chain->count || run_at(chain, chain->count - 1)->site != site) {
            struct run *run = run_at(chain, chain->count++);
            chain->omitted_blocks += run->blocks;
            *run = (struct run){site, number, held, 0};
        }
        run_at(chain, chain->count - 1)->blocks++;
        held = number;
        chain->root = leaks_holder(&number);
    }
}

static uint32_t write_steps(struct chain *chain) {
    uint32_t written = 0;
    for (size_t index = chain->count; index--;) {
        if (index >= HALF && index + HALF < chain->count) continue;
        const struct run *run = run_at(chain, index);
        struct census_block last = census_block(run->last), held = census_block(run->held);
        struct snapshot_step step = {
            .frame = output_frame(run->site),
            .blocks = run->blocks,
            .bytes = last.size,
            .pointer_offset = index ? leaks_pointer_offset(&last, &held) : 0,
            .omitted_blocks = index == HALF - 1 ? chain->omitted_blocks : 0,
        };
        output_records(&step, 1);
        written++;
    }
    return written;
}

void paths_write(struct sites sites) {
    struct sort_item *order = census_scratch(sites.count, sizeof *order);
    struct snapshot_path *paths = census_scratch(MAX_PATHS, sizeof *paths);
    if (!order || !paths) return;
    size_t candidates = 0, count = 0, links = 0;
    for (size_t index = 0; index < sites.count; index++)
        if (sites.list[index].reachable_seen)
            order[candidates++] =
                (struct sort_item){~sites.list[index].figures.kinds[LEAK_REACHABLE].bytes, index};
    sort_items(order, candidates);

    output_section(SECTION_STEPS, sizeof(struct snapshot_step));
    for (uint32_t steps = 0; count < min_size(candidates, MAX_PATHS) && links < LINK_BUDGET;
         count++) {
        struct snapshot_path *path = &paths[count];
        struct chain chain = {0};
        path->site = (uint32_t)order[count].value;
        climb(&chain, sites.list[path->site].example);
        links += chain.links;
        path->first_step = steps;
        steps += path->step_count = write_steps(&chain);
        const char *name = live_roots_describe(chain.root, path);
        size_t length = strcspn(name, "\n");
        path->name = length ? output_string(name, length) : 0;
        path->frame = output_frame(path->frame);
    }
    output_section(SECTION_PATHS, sizeof *paths);
    output_records(paths, count);
}
