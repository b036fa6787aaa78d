#include "os/loaded.h"

#include <string.h>

#include "os/symbols.h"

/* NULL in a namespace of dlmopen's, where nothing is found. */
static const struct link_map *self;
static size_t count_behind;

void os_loaded_prepare(void) {
    for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next) {
        count_behind += self != NULL;
        if (object->l_ld == _DYNAMIC) self = object;
    }
}

static const ElfW(Dyn) * next_entry(const ElfW(Dyn) * entry, ElfW(Sxword) tag) {
    for (; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag) return entry;
    return NULL;
}

const char *os_object_name(const struct link_map *object) {
    struct library library = os_library(object);
    return os_library_name(&library);
}

void *os_object_symbol(const struct link_map *object, const char *name) {
    struct library library = os_library(object);
    return os_symbol_address(&library, name);
}

struct definition os_defined_ahead(const char *name) {
    for (const struct link_map *object = _r_debug.r_map; self && object && object != self;
         object = object->l_next) {
        void *address = os_object_symbol(object, name);
        if (address) return (struct definition){address, object};
    }
    return (struct definition){0};
}

struct definition os_defined_behind_in(const char *name, os_object_filter *accepts) {
    const struct link_map *object = self;
    for (size_t left = count_behind; left && object && (object = object->l_next); left--) {
        void *address = os_object_symbol(object, name);
        if (address && (!accepts || accepts(object))) return (struct definition){address, object};
    }
    return (struct definition){0};
}

struct definition os_defined_behind(const char *name) {
    return os_defined_behind_in(name, NULL);
}

struct search {
    const char *name;
    os_object_filter *accepts;
    const struct link_map *caller;
    void *address;
};

enum nearness { NOT_FOUND, UNRELATED, NEEDED_BY_CALLER, CALLER };

static enum nearness nearness_of(const struct link_map *object, const struct link_map *caller) {
    if (!caller) return UNRELATED;
    if (object == caller) return CALLER;
    for (const ElfW(Dyn) *entry = caller->l_ld; (entry = next_entry(entry, DT_NEEDED)); entry++)
        if (!strcmp(os_library(caller).names + entry->d_un.d_val, os_object_name(object)))
            return NEEDED_BY_CALLER;
    return UNRELATED;
}

/* Called by dl_iterate_phdr only for the sake of its lock, which keeps the list as it is. */
static int search_all(UNUSED struct dl_phdr_info *first, UNUSED size_t size, void *argument) {
    struct search *search = argument;
    enum nearness best = NOT_FOUND;
    for (const struct link_map *object = self; object && (object = object->l_next);) {
        void *address = os_object_symbol(object, search->name);
        enum nearness nearness =
            address && search->accepts(object) ? nearness_of(object, search->caller) : NOT_FOUND;
        if (nearness <= best) continue;
        best = nearness;
        search->address = address;
    }
    return 1;
}

void *os_defined_later_in(const char *name, os_object_filter *accepts, void *caller) {
    struct search search = {name, accepts, os_library_at(caller), NULL};
    dl_iterate_phdr(search_all, &search);
    return search.address;
}
