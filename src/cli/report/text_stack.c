/* A stack, as the text shows it. */
#include <stdlib.h>

#include "cli/findings/matching.h"
#include "cli/findings/wrappers.h"
#include "cli/report/text.h"
#include "cli/report/words.h"

/* A shorter run would not get any shorter. */
enum { MIN_FOLDED_RUN = 3 };

void text_call(FILE *stream, const struct findings *findings, const char *callee, uint32_t frame) {
    struct frames stack = stacks_shown(&findings->stacks, frame, findings->criteria->depth);
    if (stack.count) fprintf(stream, "    at %s\n", callee);
    for (size_t i = 0; i < stack.count; i++) {
        size_t run = 0;
        while (i + run < stack.count && wrappers_is_standard(&stack.entries[i + run])) run++;
        /* The outermost stays: it is the one that the program called. */
        if (run >= MIN_FOLDED_RUN && !findings->criteria->is_verbose) {
            fprintf(stream, "    by %zu calls in the standard library\n", run - 1);
            i += run - 1;
        }
        fprintf(stream, "    by %s%s\n", words_frame(&stack.entries[i]),
                stack.entries[i].inlined ? " [inlined]" : "");
    }
    free(stack.entries);
}

void text_stack(FILE *stream, const struct findings *findings, const struct snapshot_site *site) {
    text_call(stream, findings, allocator_name(site->allocator), site->frame);
}
