/* The program's own mappings, which reports show by site. Each call is passed on unchanged. */
#include <stdarg.h>
#include <sys/mman.h>

#include "audit/near_limit.h"
#include "modes/audit.h"
#include "os/next.h"
#include "profile/mapped.h"
#include "runtime/runtime.h"

EXPORT void *mmap(void *start, size_t size, int protection, int flags, int file, off_t offset) {
    void *result = NEXT(mmap)(start, size, protection, flags, file, offset);
    if (result != MAP_FAILED && audit_mode_sees_mappings()) {
        mapped_add((uintptr_t)result, size, audit_mode_mapping_owner(protection != PROT_NONE));
        near_limit_poll(protection & PROT_WRITE && flags & MAP_ANONYMOUS ? size : 0);
    }
    return result;
}

EXPORT void *mmap64(void *start, size_t size, int protection, int flags, int file, off_t offset)
    __attribute__((alias("mmap")));

EXPORT int munmap(void *start, size_t size) {
    if (audit_mode_sees_mappings()) mapped_remove((uintptr_t)start, size);
    return NEXT(munmap)(start, size);
}

EXPORT void *mremap(void *start, size_t old_size, size_t size, int flags, ...) {
    va_list list;
    va_start(list, flags);
    void *wanted = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(list, void *) : NULL;
    va_end(list);
    if (!audit_mode_sees_mappings()) return NEXT(mremap)(start, old_size, size, flags, wanted);

    struct mapped_owner owner = mapped_remove((uintptr_t)start, old_size);
    void *result = NEXT(mremap)(start, old_size, size, flags, wanted);
    if (result == MAP_FAILED || flags & MREMAP_DONTUNMAP)
        mapped_add((uintptr_t)start, old_size, owner);
    if (result != MAP_FAILED) mapped_add((uintptr_t)result, size, owner);
    return result;
}
