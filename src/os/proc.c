#include "os/proc.h"

#include <errno.h>
#include <fcntl.h>

#include "base/text.h"
#include "os/area.h"
#include "os/call.h"
#include "os/file.h"
#include "os/process.h"

enum { PATH_BYTES = 64 };

static struct kept_file threads;

int os_proc_threads(void) {
    int descriptor = os_file_descriptor(&threads);
    if (descriptor >= 0) return descriptor;
    return os_file_keep(
        &threads, os_call(openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

void os_proc_forget(void) { os_file_close(&threads); }

static const char *own_path(char path[PATH_BYTES], const char *name) {
    text_format(path, PATH_BYTES, "%d/%s", os_thread_id(), name);
    return path;
}

long os_proc_open(const char *name) {
    char path[PATH_BYTES];
    return os_call(openat, os_proc_threads(), own_path(path, name), O_RDONLY | O_CLOEXEC);
}

long os_proc_read_link(const char *name, char *target, size_t capacity) {
    char path[PATH_BYTES];
    long length =
        os_call(readlinkat, os_proc_threads(), own_path(path, name), target, capacity - 1);
    target[length < 0 ? 0 : length] = '\0';
    return length;
}

static long read_whole(long descriptor) {
    for (size_t length = 0;;) {
        char *text = os_area_grow(AREA_FILE_TEXT, length + 2 * PAGE_BYTES);
        if (!text) return -ENOMEM;
        long count = os_call(read, descriptor, text + length,
                             os_area_bytes_from((uintptr_t)text + length) - 1);
        if (count < 0) return count;
        length += (size_t)count;
        text[length] = '\0';
        if (!count) return 0;
    }
}

const char *os_proc_read(const char *name, int *error) {
    long descriptor = os_proc_open(name);
    long result = descriptor < 0 ? descriptor : read_whole(descriptor);
    if (descriptor >= 0) os_call(close, descriptor);
    if (error) *error = (int)-result;
    return result < 0 ? NULL : os_area_start(AREA_FILE_TEXT);
}
