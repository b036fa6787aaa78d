/* Folded stacks: a line for each whole stack, outermost frame first, and then its bytes. */
#include <inttypes.h>
#include <stdlib.h>

#include "cli/progress.h"
#include "cli/report/formats.h"
#include "cli/report/words.h"

static void print_frame(FILE *stream, const struct frame *frame) {
    char *name = frame_name(frame);
    for (char *separator = name; (separator = strchr(separator, ';'));) *separator = ':';
    size_t mark = words_mark();
    fputs(words_printable(name), stream);
    words_release(mark);
    free(name);
}

void folded_stack(FILE *stream, const struct findings *findings, uint32_t frame, size_t depth) {
    struct frames stack = stacks_shown(&findings->stacks, frame, depth);
    if (!stack.count) fputs("[unrecorded]", stream);
    for (size_t i = stack.count; i-- > 0;) {
        print_frame(stream, &stack.entries[i]);
        if (i) fputc(';', stream);
    }
    free(stack.entries);
}

void folded_write(FILE *stream, const struct findings *findings, const struct settings *settings) {
    const struct snapshot *snapshot = &findings->snapshot;
    for (size_t i = 0; i < snapshot->site_count; i++) {
        const struct snapshot_site *site = &snapshot->sites[i];
        uint64_t bytes = site_measure(site, settings->folded_measure);
        progress_count("folding stacks", i, snapshot->site_count);
        if (!bytes) continue;
        folded_stack(stream, findings, site->frame, STACK_MAX_DEPTH);
        fprintf(stream, " %" PRIu64 "\n", bytes);
    }
}
