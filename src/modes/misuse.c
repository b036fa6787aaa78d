#include "modes/misuse.h"

#include "gc/gc.h"
#include "gc/generation.h"
#include "heap/block.h"
#include "os/message.h"

enum verdict { ALREADY_FREE, INTERIOR, RECLAIMED };

static bool was_reclaimed(uintptr_t address) {
    return space_contains(address) && space_count_flag(PAGE_RECLAIMED, address, address + 1);
}

static enum verdict judge_small(uintptr_t address, size_t *readable) {
    const struct arena *arena = arena_at(address);
    size_t slot = arena_slot_of(arena, address);
    uint8_t state = arena->states ? LOAD(arena->states[slot]) : STATE_FREE;
    *readable =
        excess_over(arena_slot_start(arena, min_size(slot + 1, arena->slot_count)), address);
    if (address % MIN_ALIGNMENT || slot >= arena->slot_count) return INTERIOR;
    if (state == STATE_RECLAIMED || state_is_stale(state)) return RECLAIMED;
    return arena_slot_start(arena, slot) == address ? ALREADY_FREE : INTERIOR;
}

static enum verdict judge(uintptr_t address, size_t *readable) {
    if (LOAD(*space_class(address))) return judge_small(address, readable);
    if (large_lookup(address) || address % MIN_ALIGNMENT) return INTERIOR;
    uintptr_t end = address;
    while (was_reclaimed(end) && space_is_mapped(end))
        end = align_down(end, PAGE_BYTES) + PAGE_BYTES;
    *readable = end - address;
    return was_reclaimed(address) ? RECLAIMED : ALREADY_FREE;
}

size_t misuse_report(const char *function, void *pointer) {
    size_t readable = 0;
    os_critical_enter();
    enum verdict verdict = judge((uintptr_t)pointer, &readable);
    os_critical_leave();
    /* Once one block has been lost, any other may have had two owners. */
    if (cycle_has_stopped_reclaiming() && cycle_totals().reclaimed_bytes) return readable;
    if (verdict != RECLAIMED)
        os_die("%s(%p): %s", function, pointer,
               verdict == INTERIOR ? "not the start of a block" : "double free");
    if (gc_stop_reclaiming("the program freed a block that had been reclaimed"))
        os_warn("%s(%p): the collector had reclaimed this block, so the program hides pointers; "
                "reclaiming stops",
                function, pointer);
    /* The end of the sweep may have unmapped some of it. */
    return space_find_mapped((uintptr_t)pointer, (uintptr_t)pointer + readable, false) -
           (uintptr_t)pointer;
}

void misuse_check_suspect(const char *function, void *pointer) {
    os_critical_enter();
    bool is_suspect = block_state(block_starting_at((uintptr_t)pointer)) & STATE_SUSPECT;
    os_critical_leave();
    if (is_suspect && !cycle_has_stopped_reclaiming() && gc_stop_reclaiming(GC_FREED_UNREACHABLE))
        os_warn("%s(%p): the collector had found this block unreachable, so the program hides "
                "pointers; reclaiming stops",
                function, pointer);
}
