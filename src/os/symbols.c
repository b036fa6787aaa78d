#include "os/symbols.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>

#include "base/text.h"
#include "os/cpu.h"

uintptr_t os_library_number(const struct link_map *map, long tag) {
    for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag) return entry->d_un.d_val;
    return 0;
}

/* The loader adds the base only where the section is writable. The comparison is signed because
 * gVisor's vDSO is linked at an address in the kernel's half. */
void *os_library_table(const struct link_map *map, long tag) {
    uintptr_t value = os_library_number(map, tag);
    bool lacks_base = value && (intptr_t)value < (intptr_t)map->l_addr;
    return (void *)(lacks_base ? map->l_addr + value : value);
}

struct library os_library(const struct link_map *map) {
    if (!map) return (struct library){0};
    return (struct library){map, os_library_table(map, DT_SYMTAB),
                            os_library_table(map, DT_STRTAB)};
}

const struct link_map *os_library_at(const void *address) {
    struct dl_find_object found;
    return _dl_find_object((void *)address, &found) == 0 ? found.dlfo_link_map : NULL;
}

uintptr_t os_library_end(uintptr_t address) {
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) != 0) return 0;
    return align_up((uintptr_t)found.dlfo_map_end, PAGE_BYTES);
}

const struct link_map *os_own_library(void) {
    static const struct link_map *own;
    if (!LOAD(own)) STORE(own, os_library_at(&own));
    return LOAD(own);
}

const char *os_library_name(const struct library *library) {
    size_t name = os_library_number(library->map, DT_SONAME);
    return name ? library->names + name : "";
}

static bool is_c_library(const struct library *library) {
    return text_equals(os_library_name(library), LIBC_SO);
}

static struct library find_ahead_of_us(bool (*matches)(const struct library *library)) {
    struct library library = os_library(os_own_library()->l_prev);
    while (library.map && !matches(&library)) library = os_library(library.map->l_prev);
    return library;
}

struct library os_first_hidden_library(void) {
    struct library ahead = find_ahead_of_us(is_c_library);
    return ahead.map ? ahead : os_library(os_own_library()->l_next);
}

struct library os_next_hidden_library(const struct library *library) {
    return os_library(is_c_library(library) ? NULL : library->map->l_next);
}

struct library os_c_library(void) {
    struct library last = os_first_hidden_library();
    for (struct library each = last; each.map; each = os_next_hidden_library(&each)) last = each;
    return last;
}

/* DT_GNU_HASH. The filter is followed by each bucket's first symbol, and then by a word for each
 * symbol, whose low bit ends its bucket. */
struct hash_table {
    uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    uintptr_t filter[];
};

static uint32_t hash_of(const char *name) {
    uint32_t hash = 5381;
    while (*name) hash = hash * 33 + (unsigned char)*name++;
    return hash;
}

/* The indices at which a name can be defined, or any name if it is NULL. */
static struct range candidates(const struct library *library, const char *name) {
    const struct hash_table *table = os_library_table(library->map, DT_GNU_HASH);
    if (!table || !table->bucket_count) {
        const uint32_t *old_table = os_library_table(library->map, DT_HASH);
        return (struct range){0, old_table ? old_table[1] : 0};
    }
    const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_words);
    const uint32_t *links = buckets + table->bucket_count;
    size_t last = name ? buckets[hash_of(name) % table->bucket_count] : 0;
    size_t first = name ? last : table->first_symbol;
    for (size_t index = 0; !name && index < table->bucket_count; index++)
        last = max_size(last, buckets[index]);
    if (!last) return (struct range){0};
    while (!(links[last - table->first_symbol] & 1)) last++;
    return (struct range){first, last + 1};
}

ElfW(Sym) * os_symbol_find(const struct library *library, const char *name, ElfW(Sym) * previous) {
    if (!library->symbols || !library->names) return NULL;
    struct range range = candidates(library, name);
    if (previous) range.start = (size_t)(previous - library->symbols) + 1;
    for (size_t index = range.start; index < range.end; index++) {
        ElfW(Sym) *symbol = &library->symbols[index];
        if (symbol->st_shndx != SHN_UNDEF && ELF64_ST_BIND(symbol->st_info) != STB_LOCAL &&
            (!name || text_equals(library->names + symbol->st_name, name)))
            return symbol;
    }
    return NULL;
}

ElfW(Sym) * os_symbol_next(const struct library *library, ElfW(Sym) * previous) {
    return os_symbol_find(library, NULL, previous);
}

static bool is_old_version(const struct library *library, const ElfW(Sym) * symbol) {
    enum { OLD_VERSION = 0x8000 };
    const ElfW(Half) *versions = os_library_table(library->map, DT_VERSYM);
    return versions && versions[symbol - library->symbols] & OLD_VERSION;
}

void *os_symbol_address(const struct library *library, const char *name) {
    ElfW(Sym) *symbol = os_symbol_find(library, name, NULL), *other;
    if (!symbol) return NULL;
    while (is_old_version(library, symbol) && (other = os_symbol_find(library, name, symbol)))
        symbol = other;
    void *address = (void *)(library->map->l_addr + LOAD(symbol->st_value));
    return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? ((void *(*)(void))address)() : address;
}

static bool defines_malloc(const struct library *library) {
    return os_symbol_find(library, "malloc", NULL);
}

bool os_malloc_is_ours(void) {
    static enum { UNKNOWN, OURS, THEIRS } owner;
    if (LOAD(owner) == UNKNOWN) STORE(owner, find_ahead_of_us(defines_malloc).map ? THEIRS : OURS);
    return LOAD(owner) == OURS;
}
