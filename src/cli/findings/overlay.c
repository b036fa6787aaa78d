/* The tally's strings, modules, frames and sites are put after the snapshot's. A site that is in
 * both gets some figures from each, and reports add up the sites that have one stack. */
#include "cli/findings/overlay.h"

#include <stdlib.h>

#include "cli/findings/snapshot.h"
#include "cli/support.h"

/* The heap's size at the end, against that in the snapshot. A small change never matters. */
enum { MOST_SHRINKAGE = 2, MOST_GROWTH = 3, SLACK_BYTES = 1 << 20 };

static bool parse(struct snapshot *snapshot, struct bytes bytes) {
    char *problem = snapshot_parse(snapshot, bytes.data, bytes.size);
    if (!problem) return true;
    free(problem);
    return false;
}

bool overlay_is_early(struct bytes bytes) {
    struct snapshot snapshot;
    bool is_early = parse(&snapshot, bytes) && snapshot.process->cause == CAUSE_NEAR_LIMIT;
    snapshot_free(&snapshot);
    return is_early;
}

/* An older one is of the program that ran before an exec. */
static bool explains(const struct snapshot *early, const struct snapshot *last) {
    uint64_t then = early->history->usage[USAGE_IN_USE].bytes + SLACK_BYTES;
    uint64_t now = last->history->usage[USAGE_IN_USE].bytes + SLACK_BYTES;
    return snapshot_is_of_tally(last) && early->history_count &&
           early->process->time >= last->process->time - last->process->run_nanoseconds &&
           now >= then / MOST_SHRINKAGE && now / MOST_GROWTH <= then;
}

/* Returns where the new elements start. */
#define EXTEND(array, count, more, more_count)                                              \
    ((array) = allocated(reallocarray(array, (count) + (more_count) + 1, sizeof *(array))), \
     (count) += (more_count),                                                               \
     memcpy((array) + (count) - (more_count), more, (more_count) * sizeof *(array)))

static void shift(uint32_t *index, size_t by) { *index += *index ? (uint32_t)by : 0; }

/* Both number the process's modules alike, and the tally may have later ones. */
static void add_stacks(struct snapshot *into, const struct snapshot *last) {
    size_t strings = into->string_bytes, frames = into->frame_count;
    EXTEND(into->strings, into->string_bytes, last->strings, last->string_bytes);
    while (into->module_count < last->module_count) {
        const struct snapshot_module *later = &last->modules[into->module_count];
        struct snapshot_module *module = EXTEND(into->modules, into->module_count, later, 1);
        shift(&module->path, strings);
        shift(&module->build_id, strings);
    }
    struct snapshot_frame *added =
        EXTEND(into->frames, into->frame_count, last->frames, last->frame_count);
    for (size_t i = 0; i < last->frame_count; i++) shift(&added[i].caller, frames);
}

static void add_history(struct snapshot *into, const struct snapshot *last, size_t frames) {
    for (struct snapshot_site *site = into->sites; site < into->sites + into->site_count; site++)
        memset(site->usage, 0, sizeof site->usage);
    struct snapshot_site *added =
        EXTEND(into->sites, into->site_count, last->sites, last->site_count);
    for (size_t i = 0; i < last->site_count; i++) {
        shift(&added[i].frame, frames);
        memset(added[i].kinds, 0, sizeof added[i].kinds);
    }
    into->point_count = 0;
    EXTEND(into->points, into->point_count, last->points, last->point_count);
    for (size_t i = 0; i < into->point_count * POINT_SITES; i++)
        shift(&into->points[i / POINT_SITES].frames[i % POINT_SITES], frames);
    *into->history = *last->history;
}

void overlay_add(struct bytes *last_bytes, struct bytes early_bytes) {
    struct snapshot early, last;
    bool has_early = parse(&early, early_bytes);
    if (parse(&last, *last_bytes) && has_early && explains(&early, &last)) {
        size_t frames = early.frame_count;
        struct snapshot_process *process = early.process;
        if (!process->warning && last.process->warning)
            process->warning = last.process->warning + (uint32_t)early.string_bytes;
        add_stacks(&early, &last);
        add_history(&early, &last, frames);
        process->examined_nanoseconds = process->run_nanoseconds ?: 1;
        process->cause = last.process->cause;
        process->status = last.process->status;
        process->time = last.process->time;
        process->run_nanoseconds = last.process->run_nanoseconds;
        free(last_bytes->data);
        *last_bytes = snapshot_serialise(&early);
    }
    snapshot_free(&early);
    snapshot_free(&last);
}
