#include "os/mappings.h"

#include <string.h>

#include "base/text.h"
#include "os/area.h"
#include "os/proc.h"

static bool starts_with_any(const char *name, const char *const *prefixes) {
    while (*prefixes && !text_starts_with(name, *prefixes)) prefixes++;
    return *prefixes != NULL;
}

static bool names_memory(const char *name) {
    static const char *const prefixes[] = {"\n",      "[anon", "/dev/zero",      "/dev/shm/",
                                           "/memfd:", "/SYSV", "/anon_hugepage", NULL};
    return starts_with_any(name, prefixes);
}

/* Reading a device's memory can have effects, and the kernel's pages hold nothing of ours. */
static bool must_not_be_read(const char *name) {
    static const char *const prefixes[] = {"/dev/", "/sys/", "anon_inode:", "[v", "[uprobes", NULL};
    return starts_with_any(name, prefixes) && !names_memory(name);
}

static const char *skip_field(const char *text) {
    text += strcspn(text, " \n");
    return text + strspn(text, " ");
}

const char *os_mapping_io_hazard(const char *name) {
    if (text_starts_with(name, "anon_inode:[io_uring]")) return "io_uring may hold pointers";
    return text_starts_with(name, "/[aio]") ? "kernel AIO may hold pointers" : NULL;
}

const char *os_mappings_read(struct mappings *mappings) {
    const char *line = os_proc_read("maps", NULL);
    if (!line || !*line) return "cannot read /proc/self/maps";
    const char *failure = NULL;
    *mappings = (struct mappings){os_area_start(AREA_MAPPINGS), 0};
    for (; *line; line = strchr(line, '\n') + 1) {
        /* start-end permissions offset device inode name */
        uint64_t start = 0, end = 0;
        text_read_number(&line, 16, &start);
        line++;
        text_read_number(&line, 16, &end);
        const char *permissions = ++line;
        for (int field = 0; field < 4; field++) line = skip_field(line);

        if (!failure) failure = os_mapping_io_hazard(line);
        if (permissions[0] == '-' && permissions[1] == '-') continue;
        if (must_not_be_read(line)) continue;

        enum mapping_kind kind = permissions[3] == 'p' ? MAPPING_PRIVATE
                                 : names_memory(line)  ? MAPPING_SHARED_MEMORY
                                                       : MAPPING_SHARED_FILE;
        bool writable = permissions[1] == 'w';
        bool is_code_from_file = permissions[2] == 'x' && !writable && !names_memory(line);
        if (is_code_from_file) continue;
        struct mapping *list = os_area_grow(AREA_MAPPINGS, (mappings->count + 1) * sizeof *list);
        if (!list) return "no memory for the list of mappings";
        list[mappings->count++] =
            (struct mapping){start, end, kind, writable, text_starts_with(permissions, "rw-p")};
    }
    return failure;
}

const struct mapping *os_mappings_find(const struct mappings *mappings, uintptr_t address) {
    size_t low = 0, high = mappings->count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(mappings->list[middle].start <= address ? &low : &high) = middle;
    }
    const struct mapping *mapping = &mappings->list[low];
    return high && address >= mapping->start && address < mapping->end ? mapping : NULL;
}

const char *os_mapping_name(const struct mapping *mapping) {
    const char *line = os_proc_read("maps", NULL);
    for (uint64_t start; line && text_read_number(&line, 16, &start);
         line = strchr(line, '\n') + 1) {
        if (start != mapping->start) continue;
        for (int field = 0; field < 5; field++) line = skip_field(line);
        return line;
    }
    return "";
}
