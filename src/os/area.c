#include "os/area.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>

#include "base/addresses.h"
#include "os/call.h"
#include "os/process.h"

#define GROWTH_STEP (16 * KIB)
#define SKEW_BYTES (0x33 * PAGE_BYTES)

#ifdef UNDER_THREAD_SANITIZER /* which leaves a program only a few stretches of addresses */
#define AREA_ROOM GIB
#define METADATA_ROOM (64 * GIB)
#else
#define AREA_ROOM (16 * GIB)
#define METADATA_ROOM (1024 * GIB)
_Static_assert(OWN_ADDRESSES_START >> CPU_TOP_BYTE_SHIFT < CPU_HEAP_FIRST_TOP_BYTE &&
                   OWN_ADDRESSES_END >> CPU_TOP_BYTE_SHIFT >
                       CPU_HEAP_FIRST_TOP_BYTE + CPU_HEAP_TOP_BYTES,
               "the heap must lie where the tenure program looks for it");
#endif

static uintptr_t first_area;
static size_t mapped[AREA_COUNT];
THREAD_LOCAL size_t os_areas_allowance = SIZE_MAX;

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

/* After mlockall every mapped byte counts against a limit that is usually 8 MB. Once that has been
 * reached, the program's memory comes first. */
static bool is_short_of_lockable;

/* These hold copies of the program's data, which must not go to swap. */
static bool may_unlock(enum area_name name) {
    return name != AREA_FILE_TEXT && name != AREA_SIDE_STACKS && name != AREA_CAPTURE;
}

enum os_map_result os_areas_map_beside(uintptr_t start, size_t size) {
    enum os_map_result result = os_memory_map(start, size);
    if (result != OS_OVER_LOCK_LIMIT) return result;
    STORE(is_short_of_lockable, true);
    for (size_t name = 0; name < AREA_COUNT; name++)
        if (may_unlock(name)) os_call(munlock, os_area_start(name), LOAD(mapped[name]));
    struct dl_find_object own;
    if (_dl_find_object(mapped, &own) == 0)
        os_call(munlock, own.dlfo_map_start, (char *)own.dlfo_map_end - (char *)own.dlfo_map_start);
    result = os_memory_map(start, size);
    return result == OS_OVER_LOCK_LIMIT ? OS_NO_MEMORY : result;
}

/* A new mapping is locked, and one that grows is not unless it was. */
static bool map_unlocked(uintptr_t start, size_t size) {
    if (os_memory_map(start, PAGE_BYTES) != OS_MAPPED) return false;
    os_call(munlock, start, PAGE_BYTES);
    if (os_call(mremap, start, PAGE_BYTES, size, 0) == (long)start) return true;
    os_memory_unmap(start, PAGE_BYTES);
    return false;
}

static bool map_more(enum area_name name, uintptr_t start, size_t size) {
    if (!(LOAD(is_short_of_lockable) && may_unlock(name)) &&
        os_areas_map_beside(start, size) == OS_MAPPED)
        return true;
    return LOAD(is_short_of_lockable) && may_unlock(name) && map_unlocked(start, size);
}

void *os_area_grow(enum area_name name, size_t size) {
    char *start = os_area_start(name);
    if (size <= mapped[name]) return start;
    if (size >= (name == AREA_METADATA ? METADATA_ROOM : AREA_ROOM) / 8 * 7) return NULL;
    size = align_up(max_size(size, mapped[name] + min_size(mapped[name] / 4, MIB)), GROWTH_STEP);
    size_t more = size - mapped[name];
    if (more > os_areas_allowance || !map_more(name, (uintptr_t)start + mapped[name], more))
        return NULL;
    os_areas_allowance -= more;
    __atomic_store_n(&mapped[name], size, __ATOMIC_RELEASE);
    return start;
}

void *os_area_share(enum area_name name, size_t size) {
    void *start = os_area_start(name);
    size = align_up(size, PAGE_BYTES);
    int flags = MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
    long result = os_call(mmap, start, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (result >= 0 && result != (long)start) os_memory_unmap((uintptr_t)result, size);
    if (result != (long)start) return NULL;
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
