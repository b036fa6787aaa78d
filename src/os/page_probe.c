#include "os/page_probe.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "base/text.h"
#include "os/call.h"
#include "os/descriptors.h"
#include "os/file.h"
#include "os/proc.h"

/* PROCMAP_QUERY, from Linux 6.11. Listing a merged heap's mappings takes milliseconds. */
struct map_query {
    uint64_t size, flags, address, start, end, permissions, page_size, offset, inode;
    uint32_t device_major, device_minor, name_size, build_id_size;
    uint64_t name, build_id;
};
#define QUERY_IOCTL _IOWR('f', 17, struct map_query)
enum { READABLE = 1, WRITABLE = 2, SHARED = 8, OR_NEXT = 16 };

/* Returns 0, or -errno; -EBUSY if there is a shared mapping of an unknown kind. Asked for the next
 * shared one, the kernel would walk through all of the heap's. */
static long find_unknown_mapping(long descriptor, uintptr_t heap_end, os_skipper *skip) {
    char name[PAGE_BYTES] = "";
    for (uint64_t address = 0;;) {
        struct map_query query = {sizeof query, (address < heap_end ? 0 : SHARED) | OR_NEXT,
                                  skip(address), .name_size = sizeof name, .name = (uintptr_t)name};
        long result = os_call(ioctl, descriptor, QUERY_IOCTL, &query);
        if (result) return result == -ENOENT ? 0 : result;
        if (query.permissions & SHARED && query.name_size &&
            os_kind_of_mapping(name) == KIND_UNKNOWN)
            return -EBUSY;
        address = query.end;
    }
}

enum probe_result os_page_probe_open(struct page_probe *probe, uintptr_t heap_end,
                                     os_skipper *skip) {
    *probe = (struct page_probe){.descriptor = -1};
    const char *status = os_proc_read("status", NULL);
    uint64_t locked, held;
    if (!status || !text_read_field(&status, "\nVmLck:", 10, &locked) ||
        !text_read_field(&status, "\nVmPin:", 10, &held))
        return PROBE_FAILED;
    if (held) return PROBE_PAGES_HELD;
    /* A ring in the program's own memory shows in no mapping, nor its buffers in root's VmPin. */
    size_t met = os_unknown_kinds_met();
    if (os_descriptors_visit(&(struct descriptor_visitor){0}))
        return os_unknown_kinds_met() > met ? PROBE_PAGES_HELD : PROBE_FAILED;
    probe->has_locked_memory = locked != 0;
    probe->descriptor = os_proc_open("maps");
    long result = find_unknown_mapping(probe->descriptor, heap_end, skip);
    if (result) os_page_probe_close(probe);
    if (!result || (result != -EBUSY && !os_mappings_read(&probe->listed))) return PROBE_OPEN;
    return result == -EBUSY || os_unknown_kinds_met() > met ? PROBE_PAGES_HELD : PROBE_FAILED;
}

void os_page_probe_close(struct page_probe *probe) {
    if (probe->descriptor >= 0) os_call(close, probe->descriptor);
    probe->descriptor = -1;
}

static struct mapping mapping_at(const struct page_probe *probe, uintptr_t page) {
    if (probe->descriptor < 0) {
        const struct mapping *mapping = os_mappings_find(&probe->listed, page);
        return mapping ? *mapping : (struct mapping){0};
    }
    struct map_query query = {sizeof query, .address = page};
    if (os_call(ioctl, probe->descriptor, QUERY_IOCTL, &query) != 0) return (struct mapping){0};
    return (struct mapping){query.start, query.end,
                            .plain = query.permissions == (READABLE | WRITABLE)};
}

bool os_page_is_plain(struct page_probe *probe, uintptr_t page) {
    if (page < probe->latest.start || page >= probe->latest.end)
        probe->latest = mapping_at(probe, page);
    /* On private memory this call does nothing but refuse locked pages. */
    return probe->latest.plain && (!probe->has_locked_memory ||
                                   os_call(msync, page, PAGE_BYTES, MS_ASYNC | MS_INVALIDATE) == 0);
}

uint64_t os_mapping_limit(void) {
    static uint64_t limit;
    const char *text = os_proc_read("../../../sys/vm/max_map_count", NULL);
    if (text) text_read_number(&text, 10, &limit);
    return limit;
}

bool os_slow_probe_begin(struct slow_probe *probe) {
    *probe = (struct slow_probe){os_mapping_limit() / 2, false};
    os_file_close(KEPT_MAPPINGS);
    return probe->spare_mappings && os_file_keep(KEPT_MAPPINGS, os_proc_open("maps")) >= 0;
}

bool os_slow_probe_advance(struct slow_probe *probe) {
    char text[PAGE_BYTES] = "";
    long length = os_call(read, os_file_descriptor(KEPT_MAPPINGS), text, sizeof text);
    for (long index = 0; index < length; index++)
        probe->spare_mappings -= text[index] == '\n' && probe->spare_mappings;
    probe->is_done = length <= 0;
    if (probe->is_done) os_file_close(KEPT_MAPPINGS);
    return length >= 0;
}
