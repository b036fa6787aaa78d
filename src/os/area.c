#include "os/area.h"

#include <string.h>

#include "os/memory.h"
#include "os/process.h"

#define GROWTH_STEP (16 * KIB)
#define SKEW_BYTES (0x33 * PAGE_BYTES)

#ifdef UNDER_THREAD_SANITIZER /* which leaves a program only a few stretches of addresses */
#define AREA_ROOM GIB
#define METADATA_ROOM (64 * GIB)
#else
#define AREA_ROOM (16 * GIB)
#define METADATA_ROOM (1024 * GIB)
#endif

static uintptr_t first_area;
static size_t mapped[AREA_COUNT];

uintptr_t os_areas_place(void) {
    uint64_t random = os_random();
    uintptr_t top_byte = CPU_HEAP_FIRST_TOP_BYTE + (random >> 56) % CPU_HEAP_TOP_BYTES;
    /* The next byte, 0x80 to 0xbf, follows no control character in ASCII or UTF-8 text. */
    uintptr_t base = top_byte << CPU_TOP_BYTE_SHIFT | 512 * GIB |
                     align_down((random >> 16) % (256 * GIB), HUGE_PAGE_BYTES);
    first_area = base - METADATA_ROOM - AREA_METADATA * AREA_ROOM;
    return base;
}

/* Lines whose addresses differ only in their high bits evict each other from some processors' first
 * cache. So the areas that the fast paths use each start an odd number of pages further in. */
static size_t skew_of(size_t name) { return excess_over(name + 1, AREA_CLASSES) * SKEW_BYTES; }

void *os_area_start(enum area_name name) {
    return (void *)(first_area + name * AREA_ROOM + skew_of(name));
}

void *os_area_grow(enum area_name name, size_t size) {
    char *start = os_area_start(name);
    if (size <= mapped[name]) return start;
    if (size >= (name == AREA_METADATA ? METADATA_ROOM : AREA_ROOM) / 8 * 7) return NULL;
    size = align_up(max_size(size, mapped[name] + min_size(mapped[name] / 4, MIB)), GROWTH_STEP);
    if (os_memory_map((uintptr_t)start + mapped[name], size - mapped[name]) != OS_MAPPED)
        return NULL;
    __atomic_store_n(&mapped[name], size, __ATOMIC_RELEASE);
    return start;
}

void os_area_clear(enum area_name name) {
    uintptr_t start = (uintptr_t)os_area_start(name);
    if (!mapped[name] || os_memory_unmap(start, mapped[name]))
        STORE(mapped[name], 0);
    else if (!os_memory_release(start, mapped[name]))
        memset((void *)start, 0, mapped[name]);
}

size_t os_area_bytes_from(uintptr_t address) {
    if (address < first_area) return 0;
    size_t name = min_size((address - first_area) / AREA_ROOM, AREA_METADATA);
    uintptr_t start = (uintptr_t)os_area_start(name);
    return address < start ? 0 : excess_over(start + LOAD(mapped[name]), address);
}

size_t os_areas_mapped_bytes(void) {
    size_t total = 0;
    for (size_t name = 0; name < AREA_COUNT; name++) total += LOAD(mapped[name]);
    return total;
}
