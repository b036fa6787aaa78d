#include "os/tracking.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "os/call.h"
#include "os/file.h"
#include "os/memory.h"
#include "os/pages.h"

enum { FEATURE_WP_UNPOPULATED = 1 << 13, FEATURE_WP_ASYNC = 1 << 15 };

static int tracker = -1;
static bool unsupported;

/* Also succeeds if the range is ours already, and fails if it is another userfaultfd's. */
static bool register_range(uintptr_t start, uintptr_t end) {
    struct uffdio_register request = {{start, end - start}, UFFDIO_REGISTER_MODE_WP, 0};
    return os_call(ioctl, tracker, UFFDIO_REGISTER, &request) == 0;
}

static bool set_protection(uintptr_t start, uintptr_t end, uint64_t mode) {
    struct uffdio_writeprotect request = {{start, end - start}, mode};
    return os_call(ioctl, tracker, UFFDIO_WRITEPROTECT, &request) == 0;
}

bool os_tracking_covers(uintptr_t start, uintptr_t end) {
    return tracker >= 0 && os_page_is_tracked(start) && register_range(start, end);
}

/* Pages that mremap brought here may carry protection from their old place. */
bool os_tracking_add(uintptr_t start, uintptr_t end) {
    if (tracker < 0 || !register_range(start, end)) return false;
    if (set_protection(start, end, UFFDIO_WRITEPROTECT_MODE_DONTWAKE)) return true;
    os_call(ioctl, tracker, UFFDIO_UNREGISTER, &((struct uffdio_range){start, end - start}));
    return false;
}

void os_tracking_protect(uintptr_t start, uintptr_t end) {
    if (start < end) set_protection(start, end, UFFDIO_WRITEPROTECT_MODE_WP);
}

/* Of two protected pages, exactly the one that is written must be reported. */
static bool prove(void) {
    long mapped = os_call(mmap, 0, 2 * PAGE_BYTES, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (mapped < 0) return false;
    uintptr_t start = (uintptr_t)mapped, second = start + PAGE_BYTES, end = second + PAGE_BYTES;
    struct range_counter runs = {.visitor = {os_count_range}};
    if (os_tracking_add(start, end)) {
        os_tracking_protect(start, end);
        *(volatile char *)second = 1;
        os_pages_visit_written(start, end, &runs.visitor);
    }
    os_memory_unmap(start, end - start);
    return runs.last_start == second && runs.bytes == PAGE_BYTES;
}

bool os_tracking_prepare(void) {
    tracker = -1;
    if (unsupported || !os_pages_prepare()) return false;
    if ((tracker = os_file_descriptor(KEPT_TRACKER)) >= 0) return true;
    tracker = os_file_keep(KEPT_TRACKER, os_call(userfaultfd, O_CLOEXEC | UFFD_USER_MODE_ONLY));
    if (tracker < 0) return false;
    struct uffdio_api api = {UFFD_API, FEATURE_WP_UNPOPULATED | FEATURE_WP_ASYNC, 0};
    unsupported = os_call(ioctl, tracker, UFFDIO_API, &api) != 0;
    if (unsupported || !prove()) os_tracking_forget();
    return tracker >= 0;
}

void os_tracking_forget(void) {
    os_file_close(KEPT_TRACKER);
    tracker = -1;
}
