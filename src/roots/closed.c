#include "roots/closed.h"

#include "heap/space.h"
#include "os/message.h"
#include "os/pages.h"

/* Runtimes reserve terabytes. Where the kernel answers for each page in turn, more than this is
 * dearer than its figures for the whole process. */
#define MAX_QUERIED_BYTES (256 * MIB)

static bool holds_anything(const struct mapping *mapping) {
    if (mapping->kind == MAPPING_SHARED_FILE) return os_mapping_could_be_written(mapping);
    if (space_contains(mapping->start) && space_contains(mapping->end - 1) &&
        space_count_flag(PAGE_MERGED, mapping->start, mapping->end))
        return true;
    struct range_counter pages = {.visitor = {os_count_range}};
    (mapping->kind == MAPPING_PRIVATE ? os_pages_visit_private : os_pages_visit_shared)(
        mapping->start, mapping->end, &pages.visitor);
    return pages.bytes != 0;
}

/* With pages in swap, all of shared memory is read, and that would fill a big reservation. */
static bool is_too_empty(const struct mapping *mapping) {
    return mapping->kind == MAPPING_SHARED_MEMORY && !os_pages_none_are_swapped() &&
           os_pages_absent_bytes(mapping->start, mapping->end, MAX_QUERIED_BYTES) >
               MAX_QUERIED_BYTES;
}

static size_t closed_bytes(const struct mappings *mappings) {
    size_t bytes = 0;
    for (size_t index = 0; index < mappings->count; index++)
        if (mappings->list[index].is_closed)
            bytes += mappings->list[index].end - mappings->list[index].start;
    return bytes;
}

void closed_mappings_open(struct mappings *mappings) {
    if (!os_pages_prepare() && closed_bytes(mappings) > MAX_QUERIED_BYTES)
        os_mappings_drop_empty(mappings);
    size_t kept = 0;
    for (size_t index = 0; index < mappings->count; index++) {
        struct mapping mapping = mappings->list[index];
        if (mapping.is_closed && !holds_anything(&mapping)) continue;
        if (mapping.is_closed &&
            (is_too_empty(&mapping) || !os_mapping_set_readable(&mapping, true)))
            os_pages_note_unreadable(mapping.start);
        else
            mappings->list[kept++] = mapping;
    }
    mappings->count = kept;
}

/* This needs no more mappings than there were, so only a kernel that is out of memory refuses. */
void closed_mappings_restore(const struct mappings *mappings) {
    enum { ATTEMPTS = 3 };
    for (const struct mapping *each = mappings->list; each < mappings->list + mappings->count;
         each++) {
        int attempts = each->is_closed ? ATTEMPTS : 0;
        while (attempts && !os_mapping_set_readable(each, false))
            if (!--attempts) os_warn("cannot protect the page at %p again", (void *)each->start);
    }
}
