#include "gc/ceiling.h"

#include "heap/heap.h"
#include "os/message.h"
#include "os/process.h"

/* Shares of the limit. One is kept spare, for what the program uses outside the heap between two
 * collections. The program may always allocate the other, so that they never come back to back. */
enum { SPARE_SHARE = 16, LEAST_GROWTH_SHARE = 64 };

/* Both must be passed: by the dirty pages, and by the blocks in use. */
static size_t ceiling = SIZE_MAX, least_in_use;
static size_t least_growth;
static bool has_read, has_limit, has_complained;

struct ceiling_reading ceiling_read(bool is_thorough) {
    struct ceiling_reading reading = {.dirty_bytes = space_dirty_bytes()};
    if (process_options.memory_limit)
        reading.use = os_memory_use_of_process(process_options.memory_limit);
    else if (has_limit || is_thorough || !has_read)
        reading.use = os_memory_use_of_cgroup();
    has_read = true;
    has_limit = reading.use.limit != 0;
    return reading;
}

bool ceiling_is_reached(size_t coming_bytes) {
    size_t dirty = space_dirty_bytes(), limit = LOAD(ceiling);
    if (dirty + coming_bytes <= limit) return false;
    /* Small requests may find free slots, and only a later poll can tell. */
    size_t in_use = heap_used_bytes();
    return (dirty > limit || coming_bytes > MIB) && in_use + coming_bytes > LOAD(least_in_use);
}

static size_t used_now(struct ceiling_reading reading) {
    return excess_over(reading.use.used + space_dirty_bytes(), reading.dirty_bytes);
}

static size_t usable(struct memory_use use) { return use.limit - use.limit / SPARE_SHARE; }

void ceiling_set(struct ceiling_reading reading) {
    /* Other processes grow into a shared room too. */
    size_t room = excess_over(usable(reading.use), used_now(reading));
    size_t growth = room / 4 * (reading.use.is_shared ? 2 : 3);
    STORE(ceiling, reading.use.limit ? space_dirty_bytes() + growth : SIZE_MAX);
    /* Once the program has freed much, that mark may be far off. */
    STORE(least_in_use, min_size(least_in_use, heap_used_bytes() + least_growth));
}

void ceiling_set_beside_replica(struct ceiling_reading reading) {
    reading.use.used += reading.dirty_bytes;
    ceiling_set(reading);
}

void ceiling_set_after_trim(struct ceiling_reading reading, size_t coming_bytes) {
    struct memory_use use = reading.use;
    ceiling_set(reading);
    /* Free slots are resident, and yet the program can use them. */
    size_t used =
        excess_over(used_now(reading), excess_over(space_dirty_bytes(), heap_used_bytes()));
    /* Past the limit, collections grow ever rarer. */
    least_growth =
        coming_bytes + max_size(use.limit / LEAST_GROWTH_SHARE, 2 * excess_over(used, usable(use)));
    STORE(least_in_use, heap_used_bytes() + least_growth);
    if (!use.limit || used <= usable(use) || has_complained) return;
    has_complained = true;
    os_warn("live data does not fit: after a full collection %s uses %zu MB of its limit of %zu MB",
            use.is_shared ? "the cgroup" : "the process", used / MIB, use.limit / MIB);
}

void ceiling_remove(void) { STORE(ceiling, SIZE_MAX); }
