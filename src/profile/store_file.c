#include "profile/store_file.h"

#include <errno.h>
#include <limits.h>

#include "base/text.h"
#include "os/backing.h"
#include "os/memory.h"
#include "os/process.h"
#include "profile/store.h"

static BULKY char path[2 * PATH_MAX];
static bool has_file, can_extend;
static size_t file_bytes; /* not 0 while any of the area is shared */

static THREAD_LOCAL bool has_tried_exec;

static int create(void) {
    const int *claim = os_backing_claim();
    int error = claim ? os_backing_create(path) : ENOSYS;
    if (error) return error;
    size_t bytes = os_area_bytes_from((uintptr_t)the_tally);
    the_tally->file_bytes = bytes;
    the_tally->parent_pid = (uint32_t)os_parent_id();
    if (!os_backing_take(AREA_TALLY, 0)) {
        os_backing_remove();
        return EIO;
    }
    file_bytes = bytes;
    STORE(store_claim, claim);
    has_file = can_extend = true;
    return 0;
}

/* A file that has the name is the evidence of an earlier process, or belongs to a running one. */
int store_file_create(const char *stem) {
    text_format(path, sizeof path, "%s" TALLY_SUFFIX, stem);
    int error = create();
    if (error != EEXIST) return error;
    text_format(path, sizeof path, "%s.%zu" TALLY_SUFFIX, stem, os_random());
    return create();
}

const char *store_file_path(void) { return has_file ? path : NULL; }

void store_file_extend(void) {
    size_t bytes = os_area_bytes_from((uintptr_t)the_tally);
    if (!can_extend || bytes == file_bytes) return;
    can_extend = os_backing_take(AREA_TALLY, file_bytes);
    if (can_extend) the_tally->file_bytes = file_bytes = bytes;
}

void store_file_hold(void) {
    if (has_file) os_backing_hold();
}

bool store_file_remove(void) {
    if (has_file && os_backing_remove()) has_file = can_extend = false;
    return !has_file;
}

bool store_file_add_snapshot(const void *bytes, size_t length) {
    can_extend = false;
    if (!has_file || !os_backing_write(file_bytes, bytes, length)) return false;
    the_tally->snapshot_bytes = length;
    return true;
}

void store_file_before_exec(void) {
    if (!has_file) return;
    has_tried_exec = true;
    the_tally->has_executed = !store_file_remove();
}

void store_file_revive(void) {
    if (LIKELY(!has_tried_exec)) return;
    has_tried_exec = false;
    the_tally->has_executed = false;
    if (!has_file) create();
}

struct range store_file_before_fork(void) {
    return file_bytes && store_is_open() ? os_backing_copy(AREA_TALLY) : (struct range){0};
}

void store_file_in_parent(struct range copy_for_child) {
    if (copy_for_child.start)
        os_memory_unmap(copy_for_child.start, copy_for_child.end - copy_for_child.start);
}

void store_file_in_child(struct range copy_for_child) {
    has_file = can_extend = has_tried_exec = false;
    if (!os_backing_replace(AREA_TALLY, copy_for_child)) return;
    file_bytes = the_tally->snapshot_bytes = 0;
    the_tally->has_executed = false;
    store_claim = &store_sole_claim;
}
