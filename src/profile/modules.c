#include "profile/modules.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/text.h"
#include "os/area.h"
#include "os/path.h"
#include "os/process.h"
#include "profile/origin.h"
#include "profile/plugins.h"

struct lock sites_lock;
bool sites_ran_short;

struct module *modules;
size_t module_count = NO_MODULE + 1;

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

struct segments {
    const ElfW(Phdr) * list;
    size_t count;
    uintptr_t bias;
};

static struct segments segments_of(const struct module *module,
                                   const struct dl_find_object *object) {
    const ElfW(Ehdr) *header = object->dlfo_map_start;
    uintptr_t bias = object->dlfo_link_map->l_addr;
    /* The loader may give only one segment of a program that has gaps between them. */
    if (module->is_program)
        return (struct segments){(const void *)getauxval(AT_PHDR), getauxval(AT_PHNUM), bias};
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_phoff + header->e_phnum * sizeof(ElfW(Phdr)) > PAGE_BYTES)
        return (struct segments){0};
    return (struct segments){(const void *)((const char *)header + header->e_phoff),
                             header->e_phnum, bias};
}

static void read_build_id(struct module *module, struct segments segments) {
    *module->build_id = '\0';
    for (size_t index = 0; index < segments.count; index++) {
        const ElfW(Phdr) *segment = &segments.list[index];
        if (segment->p_type == PT_NOTE)
            find_build_id(module->build_id, segments.bias + segment->p_vaddr, segment->p_memsz,
                          segment->p_align == 8 ? 8 : 4);
    }
}

static bool ask_kernel_for_path(char *path, struct segments segments) {
    for (size_t index = 0; index < segments.count; index++) {
        const ElfW(Phdr) *segment = &segments.list[index];
        uintptr_t start = segments.bias + segment->p_vaddr;
        if (segment->p_type == PT_LOAD &&
            os_mapped_path(path, align_down(start, PAGE_BYTES),
                           align_up(start + segment->p_filesz, PAGE_BYTES)))
            return true;
    }
    return false;
}

static void read_path(struct module *module, const char *name, struct segments segments) {
    char *path = module->path;
    /* Without AT_BASE the loader was run as the program, and is what the link names. */
    if (module->is_program && getauxval(AT_BASE) && os_program_path(path)) return;
    if (module->is_program && getauxval(AT_EXECFN)) name = (const char *)getauxval(AT_EXECFN);
    bool is_relative = *name != '/' && strchr(name, '/');
    /* The working directory may have changed since the loader used it. */
    if (is_relative && ask_kernel_for_path(path, segments)) return;
    *path = '\0';
    if (is_relative) os_working_directory(path);
    size_t length = strlen(path);
    text_format(path + length, PATH_MAX - length, "%s%s", length ? "/" : "", name);
}

static bool is_return_of(const struct module *fresh, const struct module *old) {
    return !old->link_map && !strcmp(old->path, fresh->path) &&
           !strcmp(old->build_id, fresh->build_id);
}

static unsigned add(const struct dl_find_object *object) {
    if (module_count == MAX_MODULES ||
        !os_area_grow(AREA_MODULES, (module_count + 1) * sizeof *modules)) {
        STORE(sites_ran_short, true);
        return NO_MODULE;
    }
    modules = os_area_start(AREA_MODULES);
    const struct link_map *link_map = object->dlfo_link_map;
    struct module *fresh = &modules[module_count];
    fresh->is_program = !*link_map->l_name;
    struct segments segments = segments_of(fresh, object);
    read_path(fresh, link_map->l_name, segments);
    read_build_id(fresh, segments);

    size_t number = NO_MODULE + 1;
    while (number < module_count && !is_return_of(fresh, &modules[number])) number++;
    module_count += number == module_count;
    modules[number].link_map = (uintptr_t)link_map;
    modules[number].start = (uintptr_t)object->dlfo_map_start;
    modules[number].image = plugins_find(link_map->l_name);
    STORE(modules[number].bias, link_map->l_addr);

    /* This sees every unloading, also the C library's own, which bypass dlclose. */
    struct block block = block_starting_at((uintptr_t)link_map);
    if (block.start && arenas_keep_origins) origin_of(block)->flags |= ORIGIN_IS_LINK_MAP;
    return (unsigned)number;
}

static unsigned number_of(uintptr_t link_map) {
    for (unsigned number = NO_MODULE + 1; number < module_count; number++)
        if (modules[number].link_map == link_map) return number;
    return NO_MODULE;
}

bool modules_contain(uintptr_t address) {
    struct dl_find_object object;
    return _dl_find_object((void *)address, &object) == 0;
}

unsigned modules_find(uintptr_t address) {
    ASSERT_LOCKED(&sites_lock);
    struct dl_find_object object;
    if (_dl_find_object((void *)address, &object) != 0) return NO_MODULE;
    unsigned number = number_of((uintptr_t)object.dlfo_link_map);
    return number ? number : add(&object);
}

void modules_note_program(void) {
    lock_acquire(&sites_lock);
    modules_find(getauxval(AT_ENTRY));
    lock_release(&sites_lock);
}

uintptr_t modules_find_unloaded(void) {
    uintptr_t gone = 0;
    lock_acquire(&sites_lock);
    for (size_t number = NO_MODULE + 1; number < module_count && !gone; number++) {
        struct dl_find_object object;
        if (_dl_find_object((void *)modules[number].start, &object) != 0 ||
            (uintptr_t)object.dlfo_link_map != modules[number].link_map)
            gone = modules[number].link_map;
    }
    lock_release(&sites_lock);
    return gone;
}

void modules_note_unloaded(uintptr_t link_map) {
    ASSERT_LOCKED(&sites_lock);
    unsigned number = number_of(link_map);
    if (number) modules[number].link_map = 0;
}
