#include "heap/metadata.h"

#include "os/area.h"
#include "os/cpu.h"

struct lock metadata_lock;

struct free_record {
    struct free_record *next;
};

static size_t used_bytes;
static bool has_freed; /* until then the lists need not even be faulted in */
static BULKY struct free_record *free_records[METADATA_MAX_BYTES / CACHE_LINE_BYTES + 1];

static size_t lines_for(size_t size) { return align_up(size, CACHE_LINE_BYTES) / CACHE_LINE_BYTES; }

void *metadata_allocate(size_t size) {
    size_t lines = lines_for(size);
    lock_acquire(&metadata_lock);
    struct free_record *record = has_freed ? free_records[lines] : NULL;
    if (record) {
        free_records[lines] = record->next;
    } else {
        char *area = os_area_grow(AREA_METADATA, used_bytes + lines * CACHE_LINE_BYTES);
        if (area) {
            record = (void *)(area + used_bytes);
            used_bytes += lines * CACHE_LINE_BYTES;
        }
    }
    lock_release(&metadata_lock);
    return record;
}

void metadata_free(void *record, size_t size) {
    struct free_record *freed = record, **list = &free_records[lines_for(size)];
    lock_acquire(&metadata_lock);
    freed->next = *list;
    *list = freed;
    has_freed = true;
    lock_release(&metadata_lock);
}
