#include "os/loaded.h"

#include <dlfcn.h>
#include <string.h>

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

/* The loader has added the bias, unless the dynamic section is read-only. */
static const void *table_of(const struct link_map *object, ElfW(Sxword) tag) {
    const ElfW(Dyn) *entry = next_entry(object->l_ld, tag);
    if (!entry) return NULL;
    uintptr_t address = entry->d_un.d_ptr;
    return (const void *)(address < object->l_addr ? address + object->l_addr : address);
}

static const char *string_of(const struct link_map *object, size_t offset) {
    return (const char *)table_of(object, DT_STRTAB) + offset;
}

const char *os_object_name(const struct link_map *object) {
    const ElfW(Dyn) *entry = next_entry(object->l_ld, DT_SONAME);
    return entry ? string_of(object, entry->d_un.d_val) : "";
}

static void *address_if_named(const struct link_map *object, size_t index, const char *name) {
    const ElfW(Sym) *symbol = (const ElfW(Sym) *)table_of(object, DT_SYMTAB) + index;
    if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_BIND(symbol->st_info) == STB_LOCAL ||
        strcmp(string_of(object, symbol->st_name), name) != 0)
        return NULL;
    void *address = (void *)(object->l_addr + symbol->st_value);
    return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? ((void *(*)(void))address)() : address;
}

struct gnu_hash_table {
    uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    uint64_t filter[]; /* then the buckets, then each symbol's hash, odd at the end of a bucket */
};

static void *find_by_gnu_hash(const struct link_map *object, const struct gnu_hash_table *table,
                              const char *name) {
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++) hash = hash * 33 + (unsigned char)*letter;
    const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_words);
    const uint32_t *hashes = buckets + table->bucket_count;
    for (uint32_t index = table->bucket_count ? buckets[hash % table->bucket_count] : 0; index;) {
        uint32_t other = hashes[index - table->first_symbol];
        void *address = (other | 1) == (hash | 1) ? address_if_named(object, index, name) : NULL;
        if (address) return address;
        index = other & 1 ? 0 : index + 1;
    }
    return NULL;
}

void *os_object_symbol(const struct link_map *object, const char *name) {
    const struct gnu_hash_table *table = table_of(object, DT_GNU_HASH);
    if (table) return find_by_gnu_hash(object, table, name);
    /* The older table is rare enough to be used only for its second word, the number of symbols. */
    const uint32_t *words = table_of(object, DT_HASH);
    void *address = NULL;
    for (size_t index = 1; words && !address && index < words[1]; index++)
        address = address_if_named(object, index, name);
    return address;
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
        if (!strcmp(string_of(caller, entry->d_un.d_val), os_object_name(object)))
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
    struct dl_find_object found;
    struct search search = {
        name, accepts, _dl_find_object(caller, &found) == 0 ? found.dlfo_link_map : NULL, NULL};
    dl_iterate_phdr(search_all, &search);
    return search.address;
}
