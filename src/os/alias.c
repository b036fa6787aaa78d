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
    long file = os_call(memfd_create, "tenure-merged", MFD_CLOEXEC);
    if (file < 0) return -1;
    if (os_call(write, file, pages, size) == (long)size) return (int)file;
    os_alias_file_close((int)file);
    return -1;
}

void os_alias_file_close(int file) { os_call(close, file); }

bool os_alias_replace(uintptr_t start, size_t size, int file, size_t offset, const void *contents) {
    int flags = MAP_PRIVATE | MAP_FIXED | (file < 0 ? MAP_ANONYMOUS : 0);
    long result = os_call(mmap, start, size, PROT_READ | PROT_WRITE, flags, file, offset);
    /* After mlockall the new pages count against the limit before the old ones have gone. */
    if (result == -EAGAIN && os_call(munlock, start, size) == 0)
        result = os_call(mmap, start, size, PROT_READ | PROT_WRITE, flags, file, offset);
    bool replaced = result == (long)start;
    bool is_blank = replaced ? file < 0 : os_memory_repair(start, size);
    if (!is_blank) return replaced;
    os_memory_advise_huge(start, size, false); /* like its neighbours, so as to join them */
    if (contents) memcpy((void *)start, contents, size);
    return replaced;
}
