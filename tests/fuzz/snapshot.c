#include "cli/findings/snapshot.h"
#include "fuzzer.h"

/* Follows every index and offset, as a report would, for AddressSanitizer to judge. */
static size_t follow(const struct snapshot *snapshot) {
    const char *strings = snapshot->strings;
    size_t sum = strlen(strings + snapshot->process->warning);
    for (size_t i = 0, at = snapshot->process->command; i < snapshot->process->argument_count; i++)
        sum += at += strlen(strings + at) + 1;
    for (size_t i = 0; i < snapshot->module_count; i++)
        sum += strlen(strings + snapshot->modules[i].path) +
               strlen(strings + snapshot->modules[i].build_id);
    for (size_t i = 0; i < snapshot->site_count; i++)
        for (size_t at = snapshot->sites[i].frame; at; at = snapshot->frames[at].caller)
            sum += snapshot->modules[snapshot->frames[at].module].flags;
    for (size_t i = 0; i < snapshot->path_count; i++) {
        const struct snapshot_path *path = &snapshot->paths[i];
        sum += snapshot->sites[path->site].frame + snapshot->modules[path->module].flags +
               snapshot->frames[path->frame].caller + strlen(strings + path->name);
        for (size_t step = 0; step < path->step_count; step++)
            sum += snapshot->frames[snapshot->steps[path->first_step + step].frame].caller;
    }
    return sum;
}

static volatile size_t sink;

static void parse(const void *bytes, size_t size) {
    struct snapshot snapshot;
    char *problem = snapshot_parse(&snapshot, bytes, size);
    if (!problem) sink = follow(&snapshot);
    free(problem);
    snapshot_free(&snapshot);
}

/* The second try has the right length and checksum, which a mutation would never find. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    parse(data, size);
    size -= size % SNAPSHOT_ALIGNMENT;
    if (size < sizeof(struct snapshot_header)) return 0;
    struct snapshot_header *header = memcpy(malloc(size), data, size);
    header->file_bytes = size;
    header->checksum = snapshot_checksum(header + 1, size - sizeof *header);
    parse(header, size);
    free(header);
    return 0;
}
