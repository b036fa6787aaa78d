#include "heap/metadata.h"

#include "os/area.h"
#include "os/cpu.h"

struct lock metadata_lock OWN_CACHE_LINE, metadata_growth_lock;

struct free_piece {
    struct free_piece *next;
};

static size_t used_bytes;
static bool has_freed; /* until then the lists need not even be faulted in */
static BULKY struct free_piece *free_pieces[METADATA_MAX_BYTES / CACHE_LINE_BYTES + 1];

static size_t lines_for(size_t size) { return align_up(size, CACHE_LINE_BYTES) / CACHE_LINE_BYTES; }

static void *take(size_t lines) {
    char *unused = (char *)os_area_start(AREA_METADATA) + used_bytes;
    struct free_piece *piece = has_freed ? free_pieces[lines] : NULL;
    if (piece) free_pieces[lines] = piece->next;
    if (piece || os_area_bytes_from((uintptr_t)unused) < lines * CACHE_LINE_BYTES) return piece;
    used_bytes += lines * CACHE_LINE_BYTES;
    return unused;
}

void *metadata_allocate(size_t size) {
    for (size_t lines = lines_for(size);;) {
        lock_acquire(&metadata_lock);
        void *piece = take(lines);
        size_t needed = used_bytes + lines * CACHE_LINE_BYTES;
        lock_release(&metadata_lock);
        if (piece) return piece;

        lock_acquire(&metadata_growth_lock);
        bool has_grown = os_area_grow(AREA_METADATA, needed);
        lock_release(&metadata_growth_lock);
        if (!has_grown) return NULL;
    }
}

void metadata_free(void *piece, size_t size) {
    struct free_piece *freed = piece, **list = &free_pieces[lines_for(size)];
    lock_acquire(&metadata_lock);
    freed->next = *list;
    *list = freed;
    has_freed = true;
    lock_release(&metadata_lock);
}
