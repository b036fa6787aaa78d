#include "heap/metadata.h"

#include "os/area.h"
#include "os/cpu.h"

struct lock metadata_lock;

struct free_piece {
    struct free_piece *next;
};

static size_t used_bytes;
static bool has_freed; /* until then the lists need not even be faulted in */
static BULKY struct free_piece *free_pieces[METADATA_MAX_BYTES / CACHE_LINE_BYTES + 1];

static size_t lines_for(size_t size) { return align_up(size, CACHE_LINE_BYTES) / CACHE_LINE_BYTES; }

void *metadata_allocate(size_t size) {
    size_t lines = lines_for(size);
    lock_acquire(&metadata_lock);
    struct free_piece *piece = has_freed ? free_pieces[lines] : NULL;
    if (piece) {
        free_pieces[lines] = piece->next;
    } else {
        char *area = os_area_grow(AREA_METADATA, used_bytes + lines * CACHE_LINE_BYTES);
        if (area) {
            piece = (void *)(area + used_bytes);
            used_bytes += lines * CACHE_LINE_BYTES;
        }
    }
    lock_release(&metadata_lock);
    return piece;
}

void metadata_free(void *piece, size_t size) {
    struct free_piece *freed = piece, **list = &free_pieces[lines_for(size)];
    lock_acquire(&metadata_lock);
    freed->next = *list;
    *list = freed;
    has_freed = true;
    lock_release(&metadata_lock);
}
