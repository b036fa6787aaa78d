#include "os/mappings.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/text.h"
#include "os/area.h"
#include "os/call.h"
#include "os/kinds.h"
#include "os/proc.h"

/* File systems with no disk of their own have major number 0. */
enum { MINOR_BITS = 20, PERMISSION_BYTES = 4 };

static bool read_number_and(const char **text, unsigned base, uint64_t *value, char separator) {
    return text_read_number(text, base, value) && *(*text)++ == separator;
}

static const char *next_line(const char *text) {
    text = strchrnul(text, '\n');
    return text + (*text != '\0');
}

/* Reads "start-end permissions offset major:minor inode", and returns the name after it. Returns
 * NULL if the line has another form. */
static const char *parse(const char *line, struct mapping *mapping) {
    uint64_t start, end, offset, major, minor, inode;
    if (!read_number_and(&line, 16, &start, '-') || !read_number_and(&line, 16, &end, ' ') ||
        strnlen(line, PERMISSION_BYTES + 1) <= PERMISSION_BYTES)
        return NULL;
    const char *permissions = line;
    line += PERMISSION_BYTES + 1;
    if (!read_number_and(&line, 16, &offset, ' ') || !read_number_and(&line, 16, &major, ':') ||
        !read_number_and(&line, 16, &minor, ' ') || !text_read_number(&line, 10, &inode))
        return NULL;
    *mapping = (struct mapping){start,
                                end,
                                permissions[3] == 'p' ? MAPPING_PRIVATE : MAPPING_SHARED_FILE,
                                (uint32_t)(major << MINOR_BITS | minor),
                                .writable = permissions[1] == 'w',
                                .plain = text_starts_with(permissions, "rw-p"),
                                .is_closed = text_starts_with(permissions, "---")};
    return line + strspn(line, " ");
}

/* A line of the list has "0:MINOR" as its third field, and the type after " - ". */
static enum kind kind_of_mount(const char *mounts, uint32_t minor) {
    char device[sizeof " 0:1048575 /"];
    text_format(device, sizeof device, " 0:%d /", (int)minor);
    const char *line = strstr(mounts, device), *type = line ? strstr(line, " - ") : NULL;
    return type ? os_kind_of_file_system(type + strlen(" - ")) : KIND_FILE;
}

/* Memory that is taken for a file is only read with more effort. */
static const char *sort_by_file_system(struct mappings *mappings) {
    const char *mounts = NULL;
    uint32_t device = 0;
    enum kind kind = KIND_FILE;
    for (struct mapping *each = mappings->list; each < mappings->list + mappings->count; each++) {
        if (each->kind != MAPPING_SHARED_FILE || each->device >> MINOR_BITS) continue;
        if (!each->writable && !each->is_closed && !os_mapping_could_be_written(each)) continue;
        if (!mounts && !(mounts = os_proc_read("mountinfo", NULL))) break;
        if (each->device != device) kind = kind_of_mount(mounts, device = each->device);
        if (kind == KIND_MEMORY) each->kind = MAPPING_SHARED_MEMORY;
        if (kind == KIND_UNKNOWN) return os_unseen_kind(os_mapping_name(each));
    }
    return NULL;
}

const char *os_mappings_read(struct mappings *mappings) {
    const char *line = os_proc_read("maps", NULL), *failure = NULL;
    *mappings = (struct mappings){os_area_start(AREA_MAPPINGS), 0};
    if (!line || !*line) return "cannot read /proc/self/maps";
    for (; *line; line = next_line(line)) {
        struct mapping mapping;
        if (!(line = parse(line, &mapping))) return "/proc/self/maps has an unknown form";
        enum kind kind = os_kind_of_mapping(line);
        if (kind == KIND_UNKNOWN && !failure) failure = os_unseen_kind(line);
        if (kind != KIND_MEMORY && kind != KIND_FILE) continue;
        if (mapping.kind != MAPPING_PRIVATE && os_area_bytes_from(mapping.start)) continue;
        if (kind == KIND_MEMORY && mapping.kind == MAPPING_SHARED_FILE)
            mapping.kind = MAPPING_SHARED_MEMORY;
        if (!os_area_grow(AREA_MAPPINGS, (mappings->count + 1) * sizeof mapping))
            return "no memory for the list of mappings";
        mappings->list[mappings->count++] = mapping;
    }
    return failure ? failure : sort_by_file_system(mappings);
}

static bool is_empty(const char *figures) {
    uint64_t resident, swapped, huge = 0;
    if (!text_read_field(&figures, "\nRss:", 10, &resident)) return false;
    const char *huge_figures = figures;
    text_read_field(&huge_figures, "\nPrivate_Hugetlb:", 10, &huge);
    return text_read_field(&figures, "\nSwap:", 10, &swapped) && !resident && !swapped && !huge;
}

void os_mappings_drop_empty(struct mappings *mappings) {
    const char *line = os_proc_read("smaps", NULL);
    size_t kept = 0;
    for (size_t index = 0; index < mappings->count; index++) {
        struct mapping mapping = mappings->list[index], listed = {0};
        if (line && mapping.is_closed && mapping.kind == MAPPING_PRIVATE) {
            while (*line && !(parse(line, &listed) && listed.start >= mapping.start))
                line = next_line(line);
            if (listed.start == mapping.start && is_empty(line)) continue;
        }
        mappings->list[kept++] = mapping;
    }
    mappings->count = kept;
}

const char *os_mappings_list_copied(void) { return os_proc_read("smaps", NULL); }

/* The kernel may take a page of hugetlbfs from a child at any time, to let the parent write it. */
struct range os_mappings_next_copied(const char **listing) {
    struct mapping mapping;
    for (const char *flags;
         parse(*listing, &mapping) && (flags = strstr(*listing, "\nVmFlags:"));) {
        *listing = next_line(flags + 1);
        size_t length = (size_t)(*listing - flags);
        if (!memmem(flags, length, " dc", strlen(" dc")) &&
            !memmem(flags, length, " wf", strlen(" wf")) &&
            !memmem(flags, length, " ht", strlen(" ht")))
            return (struct range){mapping.start, mapping.end};
    }
    return (struct range){UINTPTR_MAX, UINTPTR_MAX};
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
    struct mapping listed;
    for (const char *line = os_proc_read_program("maps"); line && (line = parse(line, &listed));
         line = next_line(line))
        if (listed.end > mapping->start) return line;
    return "";
}

/* Each mapping has a link, whose permissions are those of the open file. */
bool os_mapping_could_be_written(const struct mapping *mapping) {
    char start[24], end[24], name[64];
    text_format(start, sizeof start, "%p", (void *)mapping->start);
    text_format(end, sizeof end, "%p", (void *)mapping->end);
    text_format(name, sizeof name, "../../map_files/%s-%s", start + 2, end + 2);
    long mode = os_proc_link_mode(name);
    return mode < 0 || mode & S_IWUSR;
}

bool os_mapping_set_readable(const struct mapping *mapping, bool readable) {
    size_t size = mapping->end - mapping->start;
    /* What is opened must be closed again. */
    return os_call_is_allowed(mprotect, mapping->start, size, PROT_NONE) &&
           os_call(mprotect, mapping->start, size, readable ? PROT_READ : PROT_NONE) == 0;
}
