#include "audit/quarantine.h"

#include "heap/cache.h"
#include "os/area.h"
#include "profile/modules.h"

#define QUARANTINE_BYTES MIB

bool quarantine_is_over;

static size_t held_count, held_bytes;

static void end_quarantine(void) {
    STORE(quarantine_is_over, true);
    for (void **slots = os_area_start(AREA_QUARANTINE); held_count;) {
        void *slot = slots[--held_count];
        cache_free(LOAD(*space_class((uintptr_t)slot)), slot);
    }
    os_area_clear(AREA_QUARANTINE);
}

bool quarantine_take(void *block) {
    if (os_thread.critical_depth) return false; /* The lock may be this thread's. */
    const struct arena *arena = arena_at((uintptr_t)block);
    lock_acquire(&sites_lock);
    held_bytes += arena->slot_bytes;
    void **slots = !quarantine_is_over && held_bytes <= QUARANTINE_BYTES
                       ? os_area_grow(AREA_QUARANTINE, (held_count + 1) * sizeof *slots)
                       : NULL;
    if (slots)
        slots[held_count++] = block;
    else
        end_quarantine();
    lock_release(&sites_lock);
    return slots != NULL;
}
