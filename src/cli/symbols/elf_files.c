#include "cli/symbols/elf_files.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "cli/support.h"
#include "cli/symbols/fetching.h"

static const char system_directory[] = "/usr/lib/debug";

static const char **directories;
static size_t directory_count;

void elf_files_add_directory(const char *directory) {
    APPEND(directories, directory_count, directory);
}

char *build_id_text(const uint8_t *bytes, size_t length) {
    char *text = zeroed(2 * length + 1, 1);
    for (size_t i = 0; i < length; i++) sprintf(text + 2 * i, "%02x", bytes[i]);
    return text;
}

/* The descriptor stays open with the file: libdw finds .dwo and dwz files through it. */
struct candidate {
    int descriptor;
    struct stat status;
    Elf *elf;
};

static struct candidate open_candidate(const char *path) {
    /* The path comes from a snapshot, and may name a FIFO or a device. */
    struct candidate file = {.descriptor = -1};
    if (stat(path, &file.status) || !S_ISREG(file.status.st_mode)) return file;
    file.descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (file.descriptor >= 0) file.elf = elf_begin(file.descriptor, ELF_C_READ_MMAP, NULL);
    return file;
}

static Elf *keep_if(bool matches, struct candidate *file) {
    if (matches) return file->elf;
    elf_end(file->elf);
    if (file->descriptor >= 0) close(file->descriptor);
    return NULL;
}

static char *build_id_of(Elf *elf) {
    const void *bytes = NULL;
    ssize_t length = dwelf_elf_gnu_build_id(elf, &bytes);
    return build_id_text(bytes, length > 0 ? (size_t)length : 0);
}

static bool has_build_id(Elf *elf, const char *wanted) {
    char *text = build_id_of(elf);
    bool same = strcmp(text, wanted) == 0;
    free(text);
    return same;
}

static bool has_checksum(Elf *elf, uint32_t wanted) {
    size_t size;
    const char *bytes = elf_rawfile(elf, &size);
    return bytes && crc32_z(0, (const Bytef *)bytes, size) == wanted;
}

static bool is_unchanged(const struct candidate *file, const struct elf_identity *identity) {
    if (!has_build_id(file->elf, identity->build_id)) return false;
    struct timespec time = file->status.st_mtim;
    uint64_t modified = (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
    return *identity->build_id || modified <= identity->time;
}

/* Takes over the path. */
static Elf *open_debug(char *path, const char *build_id, uint32_t checksum) {
    struct candidate file = open_candidate(path);
    free(path);
    if (!file.elf) return keep_if(false, &file);
    return keep_if(*build_id ? has_build_id(file.elf, build_id) : has_checksum(file.elf, checksum),
                   &file);
}

Elf *elf_files_fetch(const char *build_id) {
    char *path = fetching_find(build_id);
    return path ? open_debug(path, build_id, 0) : NULL;
}

static bool has_dwarf(Elf *elf) {
    size_t names;
    GElf_Shdr header;
    if (!elf || elf_getshdrstrndx(elf, &names)) return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (name && strstr(name, "debug_info")) return true;
    }
    return false;
}

static Elf *find_debug(const struct elf_identity *identity, Elf *binary) {
    const char *id = identity->build_id, *path = identity->path;
    int folder = (int)(basename(path) - path);
    GElf_Word checksum = 0;
    const char *link = binary ? dwelf_elf_gnu_debuglink(binary, &checksum) : NULL;
    Elf *debug = NULL;
    if (link) debug = open_debug(formatted("%.*s%s", folder, path, link), id, checksum);
    if (link && !debug)
        debug = open_debug(formatted("%.*s.debug/%s", folder, path, link), id, checksum);
    for (size_t i = 0; !debug && i <= directory_count; i++) {
        const char *root = i < directory_count ? directories[i] : system_directory;
        if (*id)
            debug = open_debug(formatted("%s/.build-id/%.2s/%s.debug", root, id, id + 2), id, 0);
        if (link && !debug)
            debug = open_debug(formatted("%s/%.*s%s", root, folder, path, link), id, checksum);
        if (link && !debug) debug = open_debug(formatted("%s/%s", root, link), id, checksum);
        if (*id && !debug) debug = open_debug(formatted("%s/%s", root, path + folder), id, 0);
    }
    return debug;
}

Elf *elf_files_open_debug(const char *path, char **build_id) {
    elf_version(EV_CURRENT);
    struct candidate file = open_candidate(path);
    *build_id = build_id_of(file.elf);
    struct elf_identity identity = {.path = path, .build_id = *build_id};
    Elf *debug = **build_id ? find_debug(&identity, file.elf) : NULL;
    keep_if(false, &file);
    return debug;
}

struct elf_files elf_files_open(const struct elf_identity *identity) {
    elf_version(EV_CURRENT);
    struct elf_files files = {0};
    errno = 0;
    struct candidate file = open_candidate(identity->path);
    const char *problem = file.elf          ? "has changed since it was loaded"
                          : errno == ENOENT ? "is missing"
                                            : "cannot be read";
    files.binary = keep_if(file.elf && is_unchanged(&file, identity), &file);
    if (!files.binary && identity->image) {
        file = (struct candidate){-1, .elf = elf_memory(identity->image, identity->image_bytes)};
        files.binary = keep_if(file.elf && has_build_id(file.elf, identity->build_id), &file);
    }
    files.debug = find_debug(identity, files.binary);
    if (!files.debug && !has_dwarf(files.binary)) files.debug = elf_files_fetch(identity->build_id);
    if (!files.binary && !files.debug) files.problem = problem;
    return files;
}
