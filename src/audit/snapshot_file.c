#include "audit/snapshot_file.h"

#include <limits.h>
#include <string.h>

#include "base/text.h"
#include "os/path.h"
#include "os/process.h"
#include "profile/counts.h"
#include "profile/store_file.h"

static const char default_name[] = "tenure.%p.snapshot";

static const char *pattern;
static BULKY char directory[PATH_MAX];
static BULKY char wanted[2 * PATH_MAX], temporary[2 * PATH_MAX];

void snapshot_file_prepare(const char *name) {
    pattern = *name ? name : default_name;
    if (*pattern != '/') os_working_directory(directory);
}

static int write_temporary(const void *bytes, size_t length) {
    text_format(temporary, sizeof temporary, "%s.tmp%zu", wanted, os_random());
    return os_path_create(temporary, bytes, length);
}

static bool is_wanted(void) { return pattern && strcmp(pattern, "/dev/null") != 0; }

static void name_in(const char *place) {
    size_t end = os_path_expand(wanted, sizeof wanted, place, pattern);
    if (os_process_is_forked() && !strstr(pattern, "%p"))
        text_format(wanted + end, sizeof wanted - end, ".%d", os_process_id());
}

void snapshot_file_keep_tally(void) {
    if (!is_wanted() || !counts_try_lock()) return;
    name_in(directory);
    if (store_file_create(wanted) && pattern == default_name) {
        name_in("/tmp");
        store_file_create(wanted);
    }
    counts_unlock();
}

/* Returns the tally's path if the snapshot went there. */
static const char *supersede_tally(const void *bytes, size_t length, bool is_written) {
    if (!counts_try_lock()) return NULL;
    bool is_added = !(is_written && store_file_remove()) && store_file_add_snapshot(bytes, length);
    counts_unlock();
    return is_added ? store_file_path() : NULL;
}

void snapshot_file_write_early(const void *bytes, size_t length) {
    name_in(directory);
    if (!write_temporary(bytes, length)) os_path_replace(temporary, wanted);
}

int snapshot_file_write(const void *bytes, size_t length, const char **path, bool *is_misplaced) {
    *path = NULL;
    *is_misplaced = false;
    if (!is_wanted()) return 0;
    name_in(directory);
    int error = write_temporary(bytes, length);
    if (error && (*path = supersede_tally(bytes, length, false))) return 0;
    *path = wanted;
    if (error && pattern == default_name) {
        name_in("/tmp");
        error = write_temporary(bytes, length);
    }
    if (error) return error;
    *is_misplaced = !os_path_replace(temporary, wanted);
    if (*is_misplaced) *path = temporary;
    supersede_tally(bytes, length, true);
    return 0;
}
