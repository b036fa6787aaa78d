/* jemalloc's mallctl, whose figures would describe a heap that is not in use. Each call still goes
 * to jemalloc, which checks it, and the answer is then corrected.
 *
 * These names are not exported, because programs test a weak mallctl to learn whether jemalloc is
 * there, and then rely on all of it. They are rebound at start-up if it is. */
#include <string.h>

#include "heap/heap.h"
#include "os/rebind.h"
#include "runtime/runtime.h"

static struct {
    int (*by_name)(const char *name, void *old, size_t *old_size, void *new, size_t new_size);
    int (*by_path)(const size_t *path, size_t depth, void *old, size_t *old_size, void *new,
                   size_t new_size);
    int (*find_path)(const char *name, size_t *path, size_t *depth);
} jemalloc;

enum control { ALLOCATED, ACTIVE, RESIDENT, MAPPED, FIGURES, EPOCH = FIGURES, PURGE, DECAY, OTHER };

static const char names[OTHER][sizeof "stats.allocated"] = {
    [ALLOCATED] = "stats.allocated", [ACTIVE] = "stats.active", [RESIDENT] = "stats.resident",
    [MAPPED] = "stats.mapped",       [EPOCH] = "epoch",         [PURGE] = "arena.0.purge",
    [DECAY] = "arena.0.decay"};

/* A path is what jemalloc calls a MIB: a number for each part of a name. */
enum { MAX_DEPTH = 3, ARENA_PART = 1 };

/* As in jemalloc they date from the last write to `epoch`, so that they agree with each other. */
static size_t figures[FIGURES];

static void refresh_figures(void) {
    runtime_mode();
    struct heap_usage usage = heap_usage();
    size_t allocated = usage.small_bytes + usage.large_bytes;
    size_t active =
        align_up(max_size(excess_over(usage.dirty_bytes, usage.idle_bytes), allocated), PAGE_BYTES);
    size_t resident = max_size(usage.dirty_bytes, active);
    STORE(figures[ALLOCATED], allocated);
    STORE(figures[ACTIVE], active);
    STORE(figures[RESIDENT], resident + usage.metadata_bytes);
    STORE(figures[MAPPED], max_size(usage.mapped_bytes, resident) + usage.metadata_bytes);
}

static enum control control_at(const size_t *path, size_t depth) {
    for (enum control control = 0; control < OTHER; control++) {
        size_t known[MAX_DEPTH], known_depth = MAX_DEPTH;
        if (jemalloc.find_path(names[control], known, &known_depth) || known_depth != depth)
            continue;
        if (control == PURGE || control == DECAY) known[ARENA_PART] = path[ARENA_PART];
        if (memcmp(known, path, depth * sizeof *path) == 0) return control;
    }
    return OTHER;
}

static void correct(enum control control, void *old, const size_t *old_size, const void *new) {
    if (control == EPOCH && new) refresh_figures();
    if (control == PURGE || control == DECAY) {
        runtime_mode();
        heap_trim(0);
    }
    if (control >= FIGURES || !old || !old_size) return;
    if (!LOAD(figures[MAPPED])) refresh_figures();
    size_t figure = LOAD(figures[control]);
    memcpy(old, &figure, sizeof figure);
}

static int control_by_path(const size_t *path, size_t depth, void *old, size_t *old_size, void *new,
                           size_t new_size) {
    int error = jemalloc.by_path(path, depth, old, old_size, new, new_size);
    if (!error) correct(control_at(path, depth), old, old_size, new);
    return error;
}

static int control_by_name(const char *name, void *old, size_t *old_size, void *new,
                           size_t new_size) {
    size_t path[MAX_DEPTH], depth = MAX_DEPTH;
    int error = jemalloc.by_name(name, old, old_size, new, new_size);
    if (!error && jemalloc.find_path(name, path, &depth) == 0)
        correct(control_at(path, depth), old, old_size, new);
    return error;
}

__attribute__((constructor)) static void take_over_from_jemalloc(void) {
    struct library library = os_first_hidden_library();
    while (library.map && !(jemalloc.by_name = os_symbol_address(&library, "mallctl")))
        library = os_next_hidden_library(&library);
    if (!library.map || !os_malloc_is_ours()) return;
    jemalloc.by_path = os_symbol_address(&library, "mallctlbymib");
    jemalloc.find_path = os_symbol_address(&library, "mallctlnametomib");
    if (!jemalloc.by_path || !jemalloc.find_path) return;

    const struct rebinding list[] = {{"mallctl", control_by_name},
                                     {"mallctlbymib", control_by_path}};
    os_rebind_definitions(&library, list, COUNT_OF(list));
    os_rebind_references(list[0], jemalloc.by_name);
    os_rebind_references(list[1], jemalloc.by_path);
}
