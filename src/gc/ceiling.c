#include "gc/ceiling.h"

#include "heap/space.h"
#include "os/message.h"
#include "os/process.h"

/* Shares of the limit. One is kept spare, for what the program uses outside the heap between two
 * collections. The heap may always grow by the other, so that collections never come back to back.
 */
enum { SPARE_SHARE = 16, LEAST_GROWTH_SHARE = 64 };

static size_t ceiling = SIZE_MAX;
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
    return space_dirty_bytes() + coming_bytes > LOAD(ceiling);
}

static size_t used_now(struct ceiling_reading reading) {
    return excess_over(reading.use.used + space_dirty_bytes(), reading.dirty_bytes);
}

static size_t usable(struct memory_use use) { return use.limit - use.limit / SPARE_SHARE; }

/* Other processes grow into a shared room too. Past the limit, collections grow ever rarer. */
static size_t allowed_growth(struct memory_use use, size_t used) {
    size_t growth = used > usable(use) ? 2 * (used - usable(use))
                                       : (usable(use) - used) / 4 * (use.is_shared ? 2 : 3);
    return max_size(growth, use.limit / LEAST_GROWTH_SHARE);
}

void ceiling_set(struct ceiling_reading reading) {
    size_t used = used_now(reading), next = space_dirty_bytes() + allowed_growth(reading.use, used);
    /* Only a full collection and a trim can show that the limit is passed for good. */
    if (used > usable(reading.use))
        next = has_complained ? min_size(ceiling, next) : space_dirty_bytes();
    STORE(ceiling, reading.use.limit ? next : SIZE_MAX);
}

void ceiling_set_after_trim(struct ceiling_reading reading, size_t coming_bytes) {
    struct memory_use use = reading.use;
    size_t used = used_now(reading);
    size_t growth =
        max_size(allowed_growth(use, used), coming_bytes + use.limit / LEAST_GROWTH_SHARE);
    STORE(ceiling, use.limit ? space_dirty_bytes() + growth : SIZE_MAX);
    if (!use.limit || used <= usable(use) || has_complained) return;
    has_complained = true;
    os_warn("live data does not fit: after a full collection %s uses %zu MB of its limit of %zu MB",
            use.is_shared ? "the cgroup" : "the process", used / MIB, use.limit / MIB);
}

void ceiling_remove(void) { STORE(ceiling, SIZE_MAX); }
