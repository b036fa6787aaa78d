/* A stack, as the text shows it. */
#include <stdlib.h>

#include "cli/findings/matching.h"
#include "cli/report/text.h"
#include "cli/report/words.h"

void text_call(FILE *stream, const struct findings *findings, const char *callee, uint32_t frame) {
    struct frames stack = stacks_shown(&findings->stacks, frame, findings->criteria->depth);
    if (stack.count) fprintf(stream, "    at %s\n", callee);
    for (size_t i = 0; i < stack.count; i++)
        fprintf(stream, "    by %s%s\n", words_frame(&stack.entries[i]),
                stack.entries[i].inlined ? " [inlined]" : "");
    free(stack.entries);
}

void text_stack(FILE *stream, const struct findings *findings, const struct snapshot_site *site) {
    text_call(stream, findings, allocator_name(site->allocator), site->frame);
}
