#include "audit/snapshot_file.h"

#include <limits.h>
#include <string.h>

#include "base/text.h"
#include "os/path.h"
#include "os/process.h"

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

int snapshot_file_write(const void *bytes, size_t length, const char **path, bool *is_misplaced) {
    *path = NULL;
    *is_misplaced = false;
    if (!strcmp(pattern, "/dev/null")) return 0;
    size_t end = os_path_expand(wanted, sizeof wanted, directory, pattern);
    if (os_process_is_forked() && !strstr(pattern, "%p"))
        text_format(wanted + end, sizeof wanted - end, ".%d", os_process_id());
    *path = wanted;
    int error = write_temporary(bytes, length);
    if (error && pattern == default_name) {
        os_path_expand(wanted, sizeof wanted, "/tmp", pattern);
        error = write_temporary(bytes, length);
    }
    if (error) return error;
    *is_misplaced = !os_path_replace(temporary, wanted);
    if (*is_misplaced) *path = temporary;
    return 0;
}
