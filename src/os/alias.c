#include "os/alias.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "os/call.h"
#include "os/memory.h"

int os_alias_file_new(const void *pages, size_t size) {
    struct rlimit limit = {0}; /* Writing past it would raise SIGXFSZ. */
    if (os_call(getrlimit, RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < size) return -1;
    long file = os_call(memfd_create, OS_ALIAS_FILE_NAME, MFD_CLOEXEC);
    if (file < 0) return -1;
    if (os_call(write, file, pages, size) == (long)size) return (int)file;
    os_alias_file_close((int)file);
    return -1;
}

void os_alias_file_close(int file) { os_call(close, file); }

uintptr_t os_alias_anchor(int file, size_t size) {
    long anchor = os_call(mmap, 0, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, file, 0);
    return anchor < 0 ? 0 : (uintptr_t)anchor;
}

char *os_alias_view(int file, size_t offset, size_t size) {
    long view = os_call(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, offset);
    return view < 0 ? NULL : (char *)view;
}

bool os_alias_install(char *view, uintptr_t start, size_t size, bool is_written) {
    /* By default a core dump takes a private mapping of a file only if it was ever written. */
    if (!is_written && os_call(madvise, view, PAGE_BYTES, MADV_POPULATE_WRITE) != 0)
        *(volatile char *)view = *view;
    if (!is_written) os_memory_release((uintptr_t)view, PAGE_BYTES);
    if (os_call(mremap, view, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == (long)start)
        return true;
    if (os_memory_repair(start, size)) memcpy((void *)start, view, size);
    os_memory_unmap((uintptr_t)view, size);
    return false;
}

bool os_alias_restore(uintptr_t start, size_t size) {
    int flags = MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS;
    long result = os_call(mmap, start, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    /* After mlockall the new pages count against the limit before the old ones have gone. */
    if (result == -EAGAIN && os_call(munlock, start, size) == 0)
        result = os_call(mmap, start, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (result != (long)start && !os_memory_repair(start, size)) return false;
    os_memory_advise_huge(start, size, false); /* like its neighbours, so as to join them */
    return true;
}
