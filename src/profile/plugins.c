#include "profile/plugins.h"

#include <string.h>

#include "base/text.h"
#include "profile/modules.h"

/* These bound the address space, and the size of a snapshot. */
enum { MAX_PLUGINS = 256 };
#define MAX_TOTAL_BYTES (256 * MIB)

static BULKY struct plugin {
    uint64_t name_hash;
    struct os_file_image image;
} plugins[MAX_PLUGINS];
static size_t count, total_bytes;

static uint64_t hash_of(const char *name) {
    uint64_t hash = 0;
    while (*name) hash = hash_bits(hash + (unsigned char)*name++, WORD_BITS);
    return hash;
}

const struct os_file_image *plugins_find(const char *name) {
    uint64_t hash = hash_of(name);
    for (size_t index = count; index--;)
        if (plugins[index].name_hash == hash) return &plugins[index].image;
    return NULL;
}

void plugins_note(const char *name) {
    /* The system's own libraries stay where they are. */
    if (!name || !strchr(name, '/') || text_starts_with(name, "/usr/") ||
        text_starts_with(name, "/lib"))
        return;
    lock_acquire(&sites_lock);
    const struct os_file_image *known = plugins_find(name);
    if (count < MAX_PLUGINS && !(known && os_image_is_at(known, name)) &&
        os_image_map(&plugins[count].image, name, MAX_TOTAL_BYTES - total_bytes)) {
        total_bytes += plugins[count].image.bytes;
        plugins[count++].name_hash = hash_of(name);
    }
    lock_release(&sites_lock);
}
