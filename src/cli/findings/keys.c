#include "cli/findings/keys.h"

#include <stdlib.h>

#include "cli/findings/tally.h"
#include "cli/findings/wrappers.h"
#include "cli/support.h"

/* Fewer than a site's usual depth, so that a change in inlining does not move the end. */
enum { KEY_FUNCTIONS = 8, KEY_SHIFT = 64 - 4 * KEY_DIGITS };

static uint64_t add_frame(uint64_t key, const struct frame *frame) {
    const char *name = frame->function ? frame->function
                       : frame->module ? basename(frame->module)
                                       : "";
    /* These end before a compiler's " [clone .isra.0]" and a library's version. */
    const char *end = strstr(name, frame->function ? " [clone" : ".so");
    return stacks_mix_text(key, name, end ? (size_t)(end - name) : strlen(name));
}

uint64_t key_of(const struct stacks *stacks, uint32_t stack, size_t depth) {
    struct frames shown = stacks_shown(stacks, stack, depth);
    uint64_t key = 0;
    size_t count = 0;
    /* The standard library's frames change with its version and with optimisation. */
    for (size_t i = 0; i < shown.count && count < KEY_FUNCTIONS; i++) {
        if (wrappers_is_standard(&shown.entries[i])) continue;
        key = stacks_mix_text(add_frame(key, &shown.entries[i]), "", 1);
        count++;
    }
    if (!count && shown.count) key = add_frame(key, shown.entries);
    free(shown.entries);
    return key >> KEY_SHIFT << KEY_SHIFT;
}

uint64_t key_of_site(const struct stacks *stacks, size_t site, size_t depth) {
    const struct snapshot *snapshot = stacks->snapshot;
    bool is_recorded = site < snapshot->key_count && snapshot->keys[site].depth == depth;
    return is_recorded ? snapshot->keys[site].key
                       : key_of(stacks, snapshot->sites[site].frame, depth);
}

struct bytes keys_add_to_snapshot(const struct stacks *stacks, struct bytes snapshot,
                                  size_t depth) {
    size_t count =
        stacks->snapshot->key_count || tally_is(snapshot) ? 0 : stacks->snapshot->site_count;
    struct snapshot_section section = {SECTION_KEYS, sizeof(struct snapshot_key), count};
    size_t size = snapshot.size + (count ? sizeof section + count * section.record_bytes : 0);
    struct snapshot_header *header = zeroed(size + 1, 1);
    char *end = mempcpy(header, snapshot.data, snapshot.size);
    if (count) end = mempcpy(end, &section, sizeof section);
    for (size_t site = 0; site < count; site++) {
        struct snapshot_key key = {key_of_site(stacks, site, depth), depth};
        end = mempcpy(end, &key, sizeof key);
    }
    if (count) snapshot_seal(header, size);
    return (struct bytes){(char *)header, size};
}
