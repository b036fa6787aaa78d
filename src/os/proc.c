#include "os/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "os/area.h"
#include "os/call.h"
#include "os/file.h"
#include "os/process.h"

enum { PATH_BYTES = 64 };

int os_proc_threads(void) {
    int descriptor = os_file_descriptor(KEPT_THREADS);
    if (descriptor >= 0) return descriptor;
    return os_file_keep(KEPT_THREADS, os_call(openat, AT_FDCWD, "/proc/self/task",
                                              O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

long os_proc_open(const char *name) {
    char path[PATH_BYTES];
    text_format(path, sizeof path, "%d/%s", os_thread_id(), name);
    return os_call(openat, os_proc_threads(), path, O_RDONLY | O_CLOEXEC);
}

long os_proc_descriptor_name(int descriptor, char *target, size_t capacity) {
    char path[PATH_BYTES];
    text_format(path, sizeof path, "%d/fd/%d", os_thread_id(), descriptor);
    long length = os_call(readlinkat, os_proc_threads(), path, target, capacity - 1);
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

bool os_proc_visit_threads(int directory, bool (*visit)(int id, void *argument), void *argument) {
    char entries[4096] __attribute__((aligned(8))) = "";
    long size = os_call(lseek, directory, 0, SEEK_SET);
    while (size >= 0 && (size = os_call(getdents64, directory, entries, sizeof entries)) > 0) {
        for (long at = 0; at < size; at += ((struct dirent64 *)(void *)(entries + at))->d_reclen) {
            const char *name = entries + at + offsetof(struct dirent64, d_name);
            uint64_t id;
            if (text_read_number(&name, 10, &id) && !visit((int)id, argument)) return false;
        }
    }
    return size == 0;
}

bool os_proc_is_deserted(bool if_unknown) {
    /* The link goes with the main thread. Reading it takes no descriptor from the program. */
    char target;
    if (os_call(readlinkat, AT_FDCWD, "/proc/self/exe", &target, 1) >= 0) return false;
    const char *status = os_proc_read("../../status", NULL);
    return status ? strstr(status, "\nState:\tZ") && strstr(status, "\nThreads:\t2\n") : if_unknown;
}
