#include "os/image.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/text.h"
#include "os/call.h"
#include "os/memory.h"

bool os_image_map(struct os_file_image *image, const char *path, size_t limit) {
    struct stat status = {0};
    /* Opening anything else could have effects. */
    if (os_call(newfstatat, AT_FDCWD, path, &status, 0) || !S_ISREG(status.st_mode) ||
        (size_t)status.st_size > limit)
        return false;
    long descriptor = os_call(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return false;
    long start = os_call(mmap, NULL, status.st_size, PROT_NONE, MAP_PRIVATE, descriptor, 0);
    os_call(close, descriptor);
    *image = (struct os_file_image){(uintptr_t)start, (size_t)status.st_size, status.st_dev,
                                    status.st_ino};
    return start >= 0;
}

bool os_image_is_at(const struct os_file_image *image, const char *path) {
    struct stat status = {0};
    return os_call(newfstatat, AT_FDCWD, path, &status, 0) == 0 && status.st_dev == image->device &&
           status.st_ino == image->inode;
}

bool os_image_open(const struct os_file_image *image) {
    return os_call(mprotect, image->start, image->bytes, PROT_READ) == 0 &&
           os_memory_is_readable(align_down(image->start + image->bytes - 1, PAGE_BYTES));
}

void os_image_close(const struct os_file_image *image) {
    os_call(mprotect, image->start, image->bytes, PROT_NONE);
    os_memory_release(image->start, align_up(image->bytes, PAGE_BYTES));
}

bool os_mapped_path(char *path, uintptr_t start, uintptr_t end) {
    static const char deleted[] = " (deleted)";
    char low[sizeof "0x" + 2 * sizeof start], high[sizeof low];
    char link[sizeof "/proc/self/map_files/-" + 2 * sizeof low];
    text_format(low, sizeof low, "%p", (void *)start);
    text_format(high, sizeof high, "%p", (void *)end);
    text_format(link, sizeof link, "/proc/self/map_files/%s-%s", low + strlen("0x"),
                high + strlen("0x"));
    long length = os_call(readlinkat, AT_FDCWD, link, path, PATH_MAX - 1);
    if (length <= 0) return false;
    path[length] = '\0';
    char *ending = path + excess_over((size_t)length, sizeof deleted - 1);
    if (text_equals(ending, deleted)) *ending = '\0';
    return true;
}

static const void *part_of(const struct os_file_image *image, size_t offset, size_t bytes) {
    return offset <= image->bytes && bytes <= image->bytes - offset
               ? (const void *)(image->start + offset)
               : NULL;
}

static uintptr_t find_in_table(const struct os_file_image *image, const ElfW(Shdr) * table,
                               const ElfW(Shdr) * strings, const char *name) {
    const ElfW(Sym) *symbols = part_of(image, table->sh_offset, table->sh_size);
    const char *names = part_of(image, strings->sh_offset, strings->sh_size);
    size_t size = strlen(name) + 1;
    for (size_t index = 0; symbols && names && index < table->sh_size / sizeof *symbols; index++) {
        const ElfW(Sym) *symbol = &symbols[index];
        if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF &&
            symbol->st_name + size <= strings->sh_size &&
            memcmp(names + symbol->st_name, name, size) == 0)
            return symbol->st_value;
    }
    return 0;
}

static uintptr_t find_function(const struct os_file_image *image, const char *name) {
    const ElfW(Ehdr) *header = part_of(image, 0, sizeof *header);
    const ElfW(Shdr) *sections =
        header ? part_of(image, header->e_shoff, header->e_shnum * sizeof *sections) : NULL;
    for (size_t index = 0; sections && index < header->e_shnum; index++) {
        const ElfW(Shdr) *table = &sections[index];
        if (table->sh_type != SHT_SYMTAB || table->sh_link >= header->e_shnum) continue;
        uintptr_t address = find_in_table(image, table, &sections[table->sh_link], name);
        return address ? address - header->e_entry + getauxval(AT_ENTRY) : 0;
    }
    return 0;
}

void *os_program_function(const char *name) {
    struct os_file_image image;
    /* Without AT_BASE the loader was run as the program, and is what the link names. */
    if (!getauxval(AT_BASE) || !os_image_map(&image, "/proc/self/exe", SIZE_MAX)) return NULL;
    uintptr_t address = os_image_open(&image) ? find_function(&image, name) : 0;
    os_memory_unmap(image.start, align_up(image.bytes, PAGE_BYTES));
    return (void *)address;
}
