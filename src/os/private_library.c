#include "os/private_library.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>

#include "base/text.h"
#include "os/call.h"
#include "os/memory.h"
#include "os/message.h"
#include "os/process.h"

#ifndef DT_RELR /* before glibc 2.36 */
#define DT_RELRSZ 35
#define DT_RELR 36
#endif

struct file {
    long descriptor;
    const char *bytes; /* NULL if it could not be opened */
    size_t size;
};

static struct file open_file(const char *path) {
    long descriptor = os_call(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return (struct file){0};
    long size = os_call(lseek, descriptor, 0, SEEK_END);
    long start = os_call(mmap, NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (start >= 0) return (struct file){descriptor, (const char *)start, (size_t)size};
    os_call(close, descriptor);
    return (struct file){0};
}

static void close_file(const struct file *file) {
    os_memory_unmap((uintptr_t)file->bytes, file->size);
    os_call(close, file->descriptor);
}

static bool holds(const struct file *file, size_t offset, size_t size) {
    return offset <= file->size && size <= file->size - offset;
}

static bool map_segment(const struct file *file, const ElfW(Phdr) * segment, uintptr_t base) {
    uintptr_t start = base + segment->p_vaddr, page = align_down(start, PAGE_BYTES);
    uintptr_t end = start + segment->p_filesz;
    int protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                     (segment->p_flags & PF_X ? PROT_EXEC : 0);
    if (!holds(file, segment->p_offset, segment->p_filesz)) return false;
    if (segment->p_filesz && os_call(mmap, page, end - page, protection, MAP_PRIVATE | MAP_FIXED,
                                     file->descriptor, segment->p_offset - (start - page)) < 0)
        return false;
    if (protection & PROT_WRITE) memset((void *)end, 0, align_up(end, PAGE_BYTES) - end);
    return true;
}

static void missing_function(void) { os_die("libunwind called a function that it was not given"); }

static bool relocate_table(const struct library *library, long table, long size,
                           os_import *import) {
    uintptr_t base = library->map->l_addr;
    const ElfW(Rela) *entry = os_library_table(library->map, table);
    for (size_t left = os_library_number(library->map, size) / sizeof *entry; left--; entry++) {
        const ElfW(Sym) *symbol = &library->symbols[ELF64_R_SYM(entry->r_info)];
        enum cpu_relocation kind = cpu_relocation(ELF64_R_TYPE(entry->r_info));
        if (kind == RELOCATION_UNKNOWN) return false;
        if (kind == RELOCATION_THREAD_LOCAL) continue;
        uintptr_t value = base + symbol->st_value;
        if (symbol != library->symbols && symbol->st_shndx == SHN_UNDEF)
            value = (uintptr_t)import(library->names + symbol->st_name);
        if (!value && ELF64_ST_BIND(symbol->st_info) != STB_WEAK)
            value = (uintptr_t)missing_function;
        *(uintptr_t *)(base + entry->r_offset) = value + (uintptr_t)entry->r_addend;
    }
    return true;
}

/* An even entry is an address. An odd one has a bit for each of the next 63 words. */
static void relocate_packed(const struct link_map *map) {
    const uintptr_t *entry = os_library_table(map, DT_RELR);
    uintptr_t next = map->l_addr;
    for (size_t left = os_library_number(map, DT_RELRSZ) / sizeof *entry; left--; entry++) {
        bool is_address = !(*entry & 1);
        if (is_address) next = map->l_addr + *entry;
        for (uint64_t bits = is_address ? 1 : *entry >> 1; bits; bits &= bits - 1)
            ((uintptr_t *)next)[lowest_bit(bits)] += map->l_addr;
        next += (is_address ? 1 : WORD_BITS - 1) * sizeof next;
    }
}

static bool map_and_relocate(const struct file *file, os_import *import, struct link_map *map) {
    const ElfW(Ehdr) *header = (const void *)file->bytes;
    if (!holds(file, 0, sizeof *header) || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != CPU_ELF_MACHINE ||
        !holds(file, header->e_phoff, header->e_phnum * sizeof(ElfW(Phdr))))
        return false;
    const ElfW(Phdr) *first = (const void *)(file->bytes + header->e_phoff), *segment;
    size_t size = 0;
    for (segment = first; segment < first + header->e_phnum; segment++)
        if (segment->p_type == PT_LOAD) size = max_size(size, segment->p_vaddr + segment->p_memsz);
    long base =
        os_call(mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (base < 0) return false;

    *map = (struct link_map){.l_addr = (uintptr_t)base};
    bool is_mapped = true;
    struct range fixed = {0};
    for (segment = first; is_mapped && segment < first + header->e_phnum; segment++) {
        uintptr_t start = map->l_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD) is_mapped = map_segment(file, segment, map->l_addr);
        if (segment->p_type == PT_DYNAMIC) map->l_ld = (void *)start;
        if (segment->p_type == PT_GNU_RELRO)
            fixed = (struct range){align_down(start, PAGE_BYTES),
                                   align_down(start + segment->p_memsz, PAGE_BYTES)};
    }
    struct library library = os_library(is_mapped ? map : NULL);
    if (!library.symbols || !relocate_table(&library, DT_RELA, DT_RELASZ, import) ||
        !relocate_table(&library, DT_JMPREL, DT_PLTRELSZ, import)) {
        os_memory_unmap(map->l_addr, size);
        return false;
    }
    relocate_packed(map);
    os_call(mprotect, fixed.start, fixed.end - fixed.start, PROT_READ);
    return true;
}

static bool load_file(const char *path, os_import *import, struct link_map *map) {
    struct file file = open_file(path);
    if (!file.bytes) return false;
    bool is_loaded = map_and_relocate(&file, import, map);
    close_file(&file);
    return is_loaded;
}

/* Unlike the loader, this does not take an empty entry for the working directory. */
static bool load_from_list(const char *list, const char *name, os_import *import,
                           struct link_map *map) {
    char path[PATH_MAX];
    for (size_t length; list && *list; list += length + (list[length] != '\0')) {
        for (length = 0; list[length] && list[length] != ':';) length++;
        if (!length || length + strlen(name) + 2 > sizeof path) continue;
        memcpy(path, list, length);
        text_format(path + length, sizeof path - length, "/%s", name);
        if (load_file(path, import, map)) return true;
    }
    return false;
}

/* Each of the cache's formats has the libraries' paths as plain strings. */
static bool load_from_cache(const char *name, os_import *import, struct link_map *map) {
    struct file cache = open_file("/etc/ld.so.cache");
    if (!cache.bytes) return false;
    bool is_loaded = false;
    size_t size = strlen(name) + 1;
    for (size_t start = 0, at = 0; !is_loaded && holds(&cache, at + 1, size); at++) {
        if (!cache.bytes[at]) start = at + 1;
        if (cache.bytes[at] == '/' && memcmp(cache.bytes + at + 1, name, size) == 0)
            is_loaded = load_file(cache.bytes + start, import, map);
    }
    close_file(&cache);
    return is_loaded;
}

bool os_private_library_load(const char *name, const char *directory, os_import *import,
                             struct link_map *map) {
    return load_from_list(os_environment_value("LD_LIBRARY_PATH="), name, import, map) ||
           load_from_list(directory, name, import, map) || load_from_cache(name, import, map);
}
