#include "gc/probation.h"

#include "gc/annotation.h"
#include "os/process.h"

#define TOLERATED_BYTES (8 * MIB)

static bool is_over;
static size_t suspect_bytes;

/* Weak handles and finalizers are waiting for blocks to die, and objects are never freed. */
static bool has_asked_for_reclaiming(void) {
    return process_options.collect_every || layout_area || watched_layouts;
}

const char *probation_obstacle(void) {
    if (LOAD(is_over) || has_asked_for_reclaiming()) return NULL;
    return "automatic collections only rehearse until more than 8 MB is unreachable";
}

enum garbage_fate probation_judge(struct collection *collection, const struct garbage_map *map) {
    if (collection->generation == OLDEST) suspect_bytes = 0; /* They are all judged afresh. */
    bool is_automatic = collection->reason == FOR_BUDGET || collection->reason == FOR_LIMIT;
    if (!probation_obstacle()) return GARBAGE_RECLAIMED;
    size_t condemned = map ? map->bytes : sweep_condemned_bytes(TOLERATED_BYTES);
    suspect_bytes += condemned;
    STORE(is_over, suspect_bytes > TOLERATED_BYTES);
    if (!is_automatic) suspect_bytes -= condemned;
    if (is_over || !is_automatic) return GARBAGE_RECLAIMED;
    collection->outcome.suspect_bytes = condemned;
    return condemned ? GARBAGE_SUSPECTED : GARBAGE_SPARED;
}
