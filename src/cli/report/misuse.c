#include "cli/report/misuse.h"

#include <inttypes.h>

#include "cli/findings/matching.h"
#include "cli/report/data.h"
#include "cli/report/text.h"
#include "cli/report/words.h"

static const char *call_of(const struct snapshot_misuse *misuse) {
    return misuse->is_realloc ? "realloc" : "free";
}

static bool is_double_free(const struct snapshot_misuse *misuse) {
    return misuse->kind == MISUSE_FREED_BLOCK && !misuse->offset;
}

static const char *place_of(const struct snapshot_misuse *misuse) {
    const char *offset = words_count(misuse->offset, "byte");
    switch (misuse->kind) {
    case MISUSE_FREED_BLOCK:
        return misuse->offset ? words("is %s into a block that was freed", offset)
                              : "was already freed";
    case MISUSE_INSIDE_BLOCK:
        return words("is %s from the start of a block of %s", offset,
                     words_count(misuse->block_bytes, "byte"));
    case MISUSE_OUTSIDE_HEAP:
        return "is not in the heap";
    default:
        return "is in no block: it was freed long ago, or never allocated";
    }
}

const char *misuse_words(const struct snapshot_misuse *misuse) {
    return words("%s %s of 0x%" PRIx64 ", which %s",
                 is_double_free(misuse) && !misuse->is_realloc ? "double" : "invalid",
                 call_of(misuse), misuse->address, place_of(misuse));
}

const char *misuse_advice(const struct snapshot *snapshot) {
    const struct snapshot_frame *caller =
        &snapshot->frames[snapshot->frames[snapshot->misuse->free_frame].caller];
    if (caller == snapshot->frames || caller->module || caller->offset) return NULL;
    return "--free-stacks records them, also for a call that frees very often.";
}

void misuse_print(FILE *stream, const struct findings *findings) {
    const struct snapshot *snapshot = &findings->snapshot;
    const struct snapshot_misuse *misuse = snapshot->misuse;
    fprintf(stream, "\nMisuse: %s\n", misuse_words(misuse));
    text_call(stream, findings, call_of(misuse), misuse->frame);
    if (misuse->free_frame) {
        fputs("  The block was first freed\n", stream);
        text_call(stream, findings, "free or realloc", misuse->free_frame);
        if (misuse_advice(snapshot)) fprintf(stream, "    %s\n", misuse_advice(snapshot));
    }
    if (misuse->allocation_frame) {
        fputs("  The block was allocated\n", stream);
        text_call(stream, findings, allocator_name(misuse->allocator), misuse->allocation_frame);
    }
}

json_t *misuse_json(const struct findings *findings) {
    const struct snapshot_misuse *misuse = findings->snapshot.misuse;
    if (!findings->snapshot.misuse_count) return json_null();
    return json_pack("{ss ss ss so so so}", "call", call_of(misuse), "address",
                     words("0x%" PRIx64, misuse->address), "description", misuse_words(misuse),
                     "stack", data_stack(findings, misuse->frame), "freed",
                     data_stack(findings, misuse->free_frame), "allocated",
                     data_stack(findings, misuse->allocation_frame));
}
