#include "cli/report/notes.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "base/pools.h"
#include "cli/report/compaction.h"
#include "cli/report/words.h"

static bool has_module(const struct snapshot *snapshot, const char *pattern) {
    for (size_t i = 1; i < snapshot->module_count; i++) {
        const char *path = snapshot->strings + snapshot->modules[i].path;
        char *real = realpath(path, NULL);
        bool matches = fnmatch(pattern, basename(real ? real : path), FNM_EXTMATCH) == 0;
        free(real);
        if (matches) return true;
    }
    return false;
}

static void note_pools(const struct snapshot *snapshot, note_taker *take, void *context) {
    static const char *const files[POOL_COUNT] = {
        [POOL_GLIB] = "libglib-2.0.so.0.@([1-6]?|7[0-4])00.*", /* 2.76 gave up its pool */
        [POOL_PYTHON] = "?(lib)python[23]*",
        [POOL_PHP] = "?(lib)php?(-fpm|-cgi)*([0-9.])?(.so)",
    };
    for (size_t i = 0; i < POOL_COUNT; i++)
        if (snapshot_has(snapshot, SNAPSHOT_FIRST_POOL << i) && has_module(snapshot, files[i]))
            take(words("%s keeps its objects in pools, which hide their leaks and sites. Set %s%s "
                       "to see them.",
                       pools[i].owner, pools[i].variable, pools[i].value),
                 context);
}

void notes_on_figures(const struct findings *findings, note_taker *take, void *context) {
    const struct snapshot *snapshot = &findings->snapshot;
    const struct snapshot_process *process = snapshot->process;
    if (process->warning) take(words_printable(snapshot->strings + process->warning), context);
    if (snapshot_is_of_tally(snapshot))
        take("The heap was not examined, so leak kinds and resident memory could not be had. These "
             "figures are from the process's running tally.",
             context);
    if (process->examined_nanoseconds)
        take(words("Leak kinds and resident memory are from a snapshot taken near the limit on "
                   "memory%s. The other figures run to the end.",
                   words_when_examined(snapshot)),
             context);
    if (snapshot_has(snapshot, SNAPSHOT_FORKED))
        take("A forked child's figures include the blocks that it inherited.", context);
    note_pools(snapshot, take, context);
    if (snapshot->compaction->merged_bytes)
        take(compaction_rss_note(snapshot->compaction), context);
    if (process->sample_bytes && !snapshot_counts_all(snapshot))
        take(words("Stacks were sampled, about one per %s. %s estimates.",
                   words_size(process->sample_bytes),
                   snapshot_is_of_tally(snapshot)
                       ? "All figures are"
                       : "The peak, what was allocated and each site's figures are"),
             context);
    else if (process->sample_bytes)
        take(words("Stacks were sampled, about one per %s. The totals are exact%s; each site's "
                   "figures are estimates.",
                   words_size(process->sample_bytes),
                   findings->suppressed.blocks ? " but for what was suppressed" : ""),
             context);
    if (snapshot_has_figures(snapshot) && !snapshot_has_sites(snapshot))
        take(words("Only audit mode records stacks and requested sizes; this is %s mode. "
                   "sample=SIZE records some.",
                   words_mode(snapshot)),
             context);
}

void notes_on_names(const struct findings *findings, note_taker *take, void *context) {
    const struct snapshot *snapshot = &findings->snapshot;
    for (size_t i = 1; i < snapshot->module_count; i++) {
        const char *problem = module_problem(findings->stacks.modules[i]);
        const char *path = snapshot->strings + snapshot->modules[i].path;
        if (problem)
            take(words("%s %s, so its code is shown as offsets. --debug-dir can name a directory "
                       "with the original or its debug file.",
                       words_printable(path), problem),
                 context);
    }
}
