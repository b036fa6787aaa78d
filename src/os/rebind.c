#include "os/rebind.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>

#include "base/text.h"
#include "os/call.h"
#include "os/lock.h"

/* Keeps one thread from protecting a page that another is about to write. */
static PER_PROCESS struct lock lock;

/* The protection that the loader gave to an address, or -1. */
static int protection_at(uintptr_t address) {
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found) != 0) return -1;
    const ElfW(Ehdr) *header = found.dlfo_map_start;
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0) return -1;
    const ElfW(Phdr) *segment = (const void *)((const char *)header + header->e_phoff);
    int protection = -1;
    for (size_t left = header->e_phnum; left; left--, segment++) {
        uintptr_t start = found.dlfo_link_map->l_addr + segment->p_vaddr;
        uintptr_t end = start + segment->p_memsz;
        if (address < start || address >= end) continue;
        if (segment->p_type == PT_GNU_RELRO && address < align_down(end, PAGE_BYTES))
            return PROT_READ;
        if (segment->p_type == PT_LOAD)
            protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                         (segment->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
}

/* The range lies in one segment. Other threads may be running code on its pages. */
static bool set_writable(struct range range, bool is_writable) {
    int protection = protection_at(range.start);
    if (protection < 0) return false;
    uintptr_t first = align_down(range.start, PAGE_BYTES);
    return protection & PROT_WRITE || os_call(mprotect, first, range.end - first,
                                              protection | (is_writable ? PROT_WRITE : 0)) == 0;
}

void os_rebind_definitions(const struct library *library, const struct rebinding *list,
                           size_t count) {
    struct range range = {UINTPTR_MAX, 0};
    for (const struct rebinding *each = list; each < list + count; each++) {
        for (ElfW(Sym) *symbol = NULL; (symbol = os_symbol_find(library, each->name, symbol));) {
            if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC) return;
            range.start = min_size(range.start, (uintptr_t)symbol);
            range.end = max_size(range.end, (uintptr_t)(symbol + 1));
        }
    }
    lock_acquire(&lock);
    if (range.end && set_writable(range, true)) {
        for (const struct rebinding *each = list; each < list + count; each++)
            for (ElfW(Sym) *symbol = NULL; (symbol = os_symbol_find(library, each->name, symbol));)
                STORE(symbol->st_value, (uintptr_t)each->function - library->map->l_addr);
        set_writable(range, false);
    }
    lock_release(&lock);
}

struct search {
    struct rebinding rebinding;
    void *old;
};

static void rebind_in_table(const struct library *library, const struct search *search,
                            long table_tag, long bytes_tag, size_t first) {
    const ElfW(Rela) *table = os_library_table(library->map, table_tag);
    size_t count = os_library_number(library->map, bytes_tag) / sizeof *table;
    for (size_t index = first; index < count; index++) {
        const ElfW(Sym) *symbol = &library->symbols[ELF64_R_SYM(table[index].r_info)];
        if (!text_equals(library->names + symbol->st_name, search->rebinding.name)) continue;
        void **place = (void **)(library->map->l_addr + table[index].r_offset);
        struct range range = {(uintptr_t)place, (uintptr_t)(place + 1)};
        if (range.start % sizeof *place || LOAD(*place) != search->old) continue;
        lock_acquire(&lock);
        if (set_writable(range, true)) {
            STORE(*place, search->rebinding.function);
            set_writable(range, false);
        }
        lock_release(&lock);
    }
}

static int rebind_in_library(struct dl_phdr_info *info, UNUSED size_t size, void *search) {
    struct library library = os_library(os_library_at(info->dlpi_phdr));
    if (!library.map) return 0;
    size_t nameless = os_library_number(library.map, DT_RELACOUNT);
    rebind_in_table(&library, search, DT_RELA, DT_RELASZ, nameless);
    rebind_in_table(&library, search, DT_JMPREL, DT_PLTRELSZ, 0);
    return 0;
}

void os_rebind_references(struct rebinding rebinding, void *old) {
    dl_iterate_phdr(rebind_in_library, &(struct search){rebinding, old});
}
