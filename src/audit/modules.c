#include "audit/modules.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#include "audit/record.h"
#include "base/text.h"
#include "os/area.h"
#include "os/call.h"

struct lock sites_lock;
bool sites_ran_short;
BULKY uintptr_t module_biases[MAX_MODULES];

static struct module *modules;
static size_t count = NO_MODULE + 1;

static void find_build_id(char *text, uintptr_t notes, size_t size, size_t alignment) {
    for (uintptr_t at = notes; at + sizeof(ElfW(Nhdr)) <= notes + size;) {
        const ElfW(Nhdr) *note = (const void *)at;
        const uint8_t *bytes =
            (const uint8_t *)align_up(at + sizeof *note + note->n_namesz, alignment);
        at = align_up((uintptr_t)bytes + note->n_descsz, alignment);
        if (note->n_type != NT_GNU_BUILD_ID || at > notes + size ||
            note->n_namesz != sizeof "GNU" || note->n_descsz > MAX_BUILD_ID_BYTES ||
            memcmp(note + 1, "GNU", sizeof "GNU") != 0)
            continue;
        for (size_t digit = 0; digit < 2 * (size_t)note->n_descsz; digit++)
            text[digit] = "0123456789abcdef"[bytes[digit / 2] >> (digit % 2 ? 0 : 4) & 15];
        text[2 * (size_t)note->n_descsz] = '\0';
    }
}

static void read_build_id(struct module *module, const struct dl_find_object *object) {
    const ElfW(Ehdr) *header = object->dlfo_map_start;
    const ElfW(Phdr) *segments = (const void *)getauxval(AT_PHDR);
    size_t segment_count = getauxval(AT_PHNUM);
    *module->build_id = '\0';
    /* The loader may give only one segment of a program that has gaps between them. */
    if (!module->is_program) {
        if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
            header->e_phoff + header->e_phnum * sizeof *segments > PAGE_BYTES)
            return;
        segments = (const void *)((const char *)header + header->e_phoff);
        segment_count = header->e_phnum;
    }
    for (const ElfW(Phdr) *segment = segments; segment < segments + segment_count; segment++)
        if (segment->p_type == PT_NOTE)
            find_build_id(module->build_id, object->dlfo_link_map->l_addr + segment->p_vaddr,
                          segment->p_memsz, segment->p_align == 8 ? 8 : 4);
}

static void read_path(struct module *module, const char *name) {
    char *path = module->path;
    /* Without AT_BASE the loader was run as the program, and is what the link names. */
    if (module->is_program && getauxval(AT_BASE)) {
        long length = os_call(readlinkat, AT_FDCWD, "/proc/thread-self/exe", path, PATH_MAX - 1);
        path[length < 0 ? 0 : length] = '\0';
        if (length > 0) return;
    }
    if (module->is_program && getauxval(AT_EXECFN)) name = (const char *)getauxval(AT_EXECFN);
    bool is_relative = *name != '/' && strchr(name, '/') && os_call(getcwd, path, PATH_MAX) > 0;
    size_t length = is_relative ? strlen(path) : 0;
    text_format(path + length, PATH_MAX - length, "%s%s", is_relative ? "/" : "", name);
}

static bool is_return_of(const struct module *fresh, const struct module *old) {
    return !old->link_map && !strcmp(old->path, fresh->path) &&
           !strcmp(old->build_id, fresh->build_id);
}

static unsigned add(const struct dl_find_object *object) {
    if (count == MAX_MODULES || !os_area_grow(AREA_MODULES, (count + 1) * sizeof *modules)) {
        STORE(sites_ran_short, true);
        return NO_MODULE;
    }
    modules = os_area_start(AREA_MODULES);
    const struct link_map *link_map = object->dlfo_link_map;
    struct module *fresh = &modules[count];
    fresh->is_program = !*link_map->l_name;
    read_path(fresh, link_map->l_name);
    read_build_id(fresh, object);

    size_t number = NO_MODULE + 1;
    while (number < count && !is_return_of(fresh, &modules[number])) number++;
    count += number == count;
    modules[number].link_map = (uintptr_t)link_map;
    STORE(module_biases[number], link_map->l_addr);

    /* This sees every unloading, also the C library's own, which bypass dlclose. */
    size_t bytes;
    struct record *record = arenas_keep_records ? record_find((uintptr_t)link_map, &bytes) : NULL;
    if (record) record->flags |= RECORD_IS_LINK_MAP;
    return (unsigned)number;
}

static unsigned number_of(uintptr_t link_map) {
    for (unsigned number = NO_MODULE + 1; number < count; number++)
        if (modules[number].link_map == link_map) return number;
    return NO_MODULE;
}

unsigned modules_find(uintptr_t address) {
    struct dl_find_object object;
    if (_dl_find_object((void *)address, &object) != 0) return NO_MODULE;
    unsigned number = number_of((uintptr_t)object.dlfo_link_map);
    return number ? number : add(&object);
}

void modules_note_unloaded(uintptr_t link_map) {
    unsigned number = number_of(link_map);
    if (number) modules[number].link_map = 0;
}

size_t modules_count(void) { return count; }
const struct module *module_at(size_t number) { return &modules[number]; }
