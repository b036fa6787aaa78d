#include "audit/frees.h"

#include "audit/output.h"
#include "gc/generation.h"
#include "profile/frames.h"

enum { LARGE_EPITAPHS = 1024 };

BULKY uint16_t frees_by_call[1 << FREE_CALL_BITS];

/* An entry that is read in mid-change fails its check. */
static BULKY struct large_epitaph {
    uintptr_t start;
    struct epitaph epitaph;
} large_epitaphs[LARGE_EPITAPHS];
static size_t large_count;

/* Its stacks are numbers of frames.h. */
static THREAD_LOCAL struct snapshot_misuse misuse;

void frees_note_large(uintptr_t start, struct origin origin, uint32_t free_site) {
    large_epitaphs[__atomic_fetch_add(&large_count, 1, __ATOMIC_RELAXED) % LARGE_EPITAPHS] =
        (struct large_epitaph){start, epitaph_of(start, origin, free_site)};
}

static struct large_epitaph find_epitaph(uintptr_t address, struct block slot) {
    if (slot.arena) {
        struct epitaph epitaph = *(struct epitaph *)origin_of(slot);
        if (epitaph.check == epitaph_of(slot.start, (struct origin){0}, 0).check)
            return (struct large_epitaph){slot.start, epitaph};
    }
    for (size_t age = 1, count = LOAD(large_count); age <= LARGE_EPITAPHS; age++) {
        struct large_epitaph entry = large_epitaphs[(count - age) % LARGE_EPITAPHS];
        if (entry.start == address &&
            entry.epitaph.check == epitaph_of(address, (struct origin){0}, 0).check)
            return entry;
    }
    return (struct large_epitaph){0};
}

static void find_block(uintptr_t address) {
    struct block block = block_holding(address);
    if (state_is_live(block_state(block))) {
        struct origin origin = *origin_of(block);
        misuse.kind = MISUSE_INSIDE_BLOCK;
        misuse.offset = address - block.start;
        misuse.block_bytes = block.bytes - origin.rounding;
        misuse.allocator = origin.allocator;
        misuse.allocation_frame = origin.site;
        return;
    }
    struct large_epitaph found = find_epitaph(address, block);
    misuse.kind = found.start ? MISUSE_FREED_BLOCK : MISUSE_NO_BLOCK;
    misuse.offset = found.start ? address - found.start : 0;
    misuse.allocator = found.epitaph.allocator;
    misuse.allocation_frame = found.epitaph.site;
    misuse.free_frame = found.epitaph.free_site;
}

void frees_begin_misuse(uintptr_t address, bool is_realloc, uint32_t site) {
    misuse = (struct snapshot_misuse){
        .address = address, .kind = MISUSE_OUTSIDE_HEAP, .is_realloc = is_realloc, .frame = site};
    /* In a handler that has interrupted the allocator, the lock may be this thread's. */
    if (!space_contains(address)) return;
    misuse.kind = MISUSE_NO_BLOCK;
    if (os_thread.critical_depth) return;
    lock_acquire(&extents.lock);
    find_block(address);
    lock_release(&extents.lock);
}

void frees_end_misuse(void) { misuse.address = 0; }

static uint32_t written(uint32_t frame) { return frame < frames.count ? output_frame(frame) : 0; }

void frees_write_misuse(void) {
    struct snapshot_misuse record = misuse;
    if (!record.address) return;
    record.frame = written(record.frame);
    record.allocation_frame = written(record.allocation_frame);
    record.free_frame = written(record.free_frame);
    output_section(SECTION_MISUSE, sizeof record);
    output_records(&record, 1);
}
