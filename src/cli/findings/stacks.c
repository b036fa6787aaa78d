#include "cli/findings/stacks.h"

#include <stdlib.h>

#include "base/text.h"
#include "cli/findings/wrappers.h"
#include "cli/support.h"

/* Site IDs depend on this, so it must never change. */
static uint64_t mix(uint64_t hash, uint64_t word) {
    const uint64_t words[] = {hash, word, 0};
    return snapshot_checksum(words, sizeof words);
}

uint64_t stacks_mix_text(uint64_t hash, const char *text, size_t length) {
    while (length--) hash = mix(hash, (unsigned char)*text++);
    return hash;
}

struct stacks stacks_open(const struct snapshot *snapshot) {
    struct stacks stacks = {
        .snapshot = snapshot,
        .modules = zeroed(snapshot->module_count, sizeof(struct module *)),
        .named = zeroed(snapshot->frame_count, sizeof *stacks.named),
        .module_hashes = zeroed(snapshot->module_count, sizeof *stacks.module_hashes),
    };
    for (size_t i = 1; i < snapshot->module_count; i++) {
        const char *path = snapshot->strings + snapshot->modules[i].path;
        const char *build_id = snapshot->strings + snapshot->modules[i].build_id;
        size_t image_bytes = snapshot->modules[i].image_bytes;
        char *image =
            image_bytes ? (char *)snapshot->images + snapshot->modules[i].image_offset : NULL;
        stacks.modules[i] = module_get(
            &(struct elf_identity){path, build_id, snapshot->process->time, image, image_bytes});
        stacks.module_hashes[i] = stacks_mix_text(0, basename(path), strlen(basename(path)));
    }
    return stacks;
}

void stacks_close(struct stacks *stacks) {
    for (size_t i = 0; i < stacks->snapshot->frame_count; i++)
        if (!stacks->snapshot->frames[i].module) free(stacks->named[i].entries);
    free(stacks->modules);
    free(stacks->named);
    free(stacks->module_hashes);
}

struct frames stacks_frame(const struct stacks *stacks, uint32_t index) {
    const struct snapshot_frame *frame = &stacks->snapshot->frames[index];
    struct frames *named = &stacks->named[index];
    if (named->count) return *named;
    if (frame->module) return *named = module_frames(stacks->modules[frame->module], frame->offset);
    const char *function = frame->offset ? NULL : "(outer frames not recorded)";
    APPEND(named->entries, named->count,
           (struct frame){.function = function, .offset = frame->offset});
    return *named;
}

static bool has_symbol_prefix(const struct stacks *stacks, uint32_t index, const char *prefix) {
    const struct snapshot_frame *frame = &stacks->snapshot->frames[index];
    if (!frame->module) return false;
    const char *symbol = module_symbol(stacks->modules[frame->module], frame->offset, NULL);
    return symbol && text_starts_with(symbol, prefix);
}

bool stacks_is_below_main(const struct stacks *stacks, uint32_t index) {
    return has_symbol_prefix(stacks, index, "__libc_start_");
}

bool stacks_is_main(const struct stacks *stacks, uint32_t index) {
    struct frames named = stacks_frame(stacks, index);
    const char *symbol = named.entries[named.count - 1].symbol;
    return symbol && strcmp(symbol, "main") == 0;
}

static uint32_t caller_of(const struct stacks *stacks, uint32_t index) {
    return stacks->snapshot->frames[index].caller;
}

/* Needs no DWARF. */
static bool is_standard(const struct stacks *stacks, uint32_t index) {
    const struct snapshot *snapshot = stacks->snapshot;
    const struct snapshot_frame *frame = &snapshot->frames[index];
    if (!frame->module) return false;
    return wrappers_include_module(snapshot->strings + snapshot->modules[frame->module].path) ||
           wrappers_is_standard(&(struct frame){
               .symbol = module_symbol(stacks->modules[frame->module], frame->offset, NULL)});
}

/* A site goes deeper than was asked if it would otherwise hold nothing of the program's. */
static size_t reach(const struct stacks *stacks, uint32_t stack, size_t depth) {
    size_t needed = 1;
    for (; stack && is_standard(stacks, stack); stack = caller_of(stacks, stack)) needed++;
    return stack && needed > depth ? needed : depth;
}

size_t stacks_shown_depth(const struct stacks *stacks, uint32_t stack, size_t depth) {
    size_t count = 0;
    for (depth = reach(stacks, stack, depth); stack && count < depth;
         stack = caller_of(stacks, stack)) {
        if (count && stacks_is_below_main(stacks, stack)) break;
        count++;
        if (stacks_is_main(stacks, stack)) break;
    }
    return count;
}

static struct frames expand(const struct stacks *stacks, uint32_t stack, size_t depth) {
    struct frames all = {0};
    for (; stack && depth > 0; stack = caller_of(stacks, stack), depth--) {
        struct frames named = stacks_frame(stacks, stack);
        for (size_t i = 0; i < named.count; i++) APPEND(all.entries, all.count, named.entries[i]);
    }
    return all;
}

struct frames stacks_shown(const struct stacks *stacks, uint32_t stack, size_t depth) {
    return expand(stacks, stack, stacks_shown_depth(stacks, stack, depth));
}

struct frames stacks_whole(const struct stacks *stacks, uint32_t stack) {
    return expand(stacks, stack, STACK_MAX_DEPTH);
}

struct frame stacks_headline(const struct stacks *stacks, uint32_t stack, size_t depth) {
    const struct snapshot *snapshot = stacks->snapshot;
    depth = reach(stacks, stack, depth);
    for (uint32_t at = stack; at && depth > 0; at = caller_of(stacks, at), depth--) {
        if (stacks_is_below_main(stacks, at)) break;
        /* Asked first, since it saves reading the C library's DWARF. */
        uint32_t path = snapshot->modules[snapshot->frames[at].module].path;
        if (wrappers_include_module(snapshot->strings + path)) continue;
        struct frames named = stacks_frame(stacks, at);
        for (size_t i = 0; i < named.count; i++)
            if (!wrappers_include(&named.entries[i])) return named.entries[i];
    }
    return stack ? stacks_frame(stacks, stack).entries[0] : (struct frame){0};
}

uint64_t stacks_hash(const struct stacks *stacks, uint32_t stack, size_t depth) {
    uint64_t hash = 0;
    for (depth = reach(stacks, stack, depth); stack && depth > 0;
         stack = caller_of(stacks, stack), depth--) {
        const struct snapshot_frame *frame = &stacks->snapshot->frames[stack];
        /* Generated code has only an address, which differs between runs. */
        hash = mix(hash, frame->module ? stacks->module_hashes[frame->module] + frame->offset : 0);
    }
    return hash;
}
