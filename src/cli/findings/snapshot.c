#include "cli/findings/snapshot.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cli/support.h"

enum { SECTION_TYPES = SECTION_KEYS + 1 };

/* No record was ever shorter, which bounds the memory that a small file can ask for. */
enum { MIN_RECORD_BYTES = 8 };

struct section {
    const char *records;
    size_t record_bytes, count;
};

static char *corrupt(const char *why) { return formatted("is corrupt: %s", why); }

static char *check_header(const char *bytes, size_t size) {
    struct snapshot_header header = {0};
    if (size == 0) return formatted("is empty");
    memcpy(&header, bytes, size < sizeof header ? size : sizeof header);
    if (memcmp(bytes, SNAPSHOT_MAGIC, size < sizeof header.magic ? size : sizeof header.magic) != 0)
        return formatted("is not a Tenure snapshot");
    if (header.version > SNAPSHOT_VERSION)
        return formatted("has format version %" PRIu32 ", and needs a newer tenure: this one reads "
                         "up to version %d",
                         header.version, SNAPSHOT_VERSION);
    if (size < sizeof header) return formatted("is truncated: it ends inside its header");
    if (size < header.file_bytes)
        return formatted("is truncated: it has %zu of its %" PRIu64 " bytes", size,
                         header.file_bytes);
    if (!header.version || header.unused) return corrupt("its header is damaged");
    if (size > header.file_bytes || size % SNAPSHOT_ALIGNMENT)
        return corrupt("its length is wrong");
    if (header.checksum != snapshot_checksum(bytes + sizeof header, size - sizeof header))
        return corrupt("its checksum is wrong");
    return NULL;
}

static const char *find_sections(struct section sections[], const char *at, const char *end) {
    while (at < end) {
        struct snapshot_section head;
        size_t size;
        if ((size_t)(end - at) < sizeof head) return "a section is cut short";
        memcpy(&head, at, sizeof head);
        at += sizeof head;
        if (__builtin_mul_overflow(head.count, head.record_bytes, &size) ||
            size > (size_t)(end - at))
            return "a section is larger than the file";
        if (head.type >= SECTION_PROCESS && head.type < SECTION_TYPES) {
            if (sections[head.type].records) return "a section comes twice";
            if (head.type == SECTION_STRINGS ? head.record_bytes != 1
                                             : head.record_bytes < MIN_RECORD_BYTES)
                return "a section's records have an impossible size";
            sections[head.type] = (struct section){at, head.record_bytes, head.count};
        }
        at += size + -size % SNAPSHOT_ALIGNMENT;
    }
    return NULL;
}

/* Cuts or pads each record to the size that this program knows. */
static void *copy_records(struct section section, size_t record_bytes, size_t *count) {
    char *records = zeroed(section.count, record_bytes);
    size_t known = section.record_bytes < record_bytes ? section.record_bytes : record_bytes;
    for (size_t i = 0; i < section.count; i++)
        memcpy(records + i * record_bytes, section.records + i * section.record_bytes, known);
    *count = section.count;
    return records;
}

#define EACH_SECTION(DO)                                  \
    DO(SECTION_PROCESS, process, process_count);          \
    DO(SECTION_STRINGS, strings, string_bytes);           \
    DO(SECTION_MODULES, modules, module_count);           \
    DO(SECTION_FRAMES, frames, frame_count);              \
    DO(SECTION_SITES, sites, site_count);                 \
    DO(SECTION_TOTALS, totals, totals_count);             \
    DO(SECTION_MISUSE, misuse, misuse_count);             \
    DO(SECTION_IMAGES, images, image_words);              \
    DO(SECTION_WISHES, wishes, wishes_count);             \
    DO(SECTION_KEYS, keys, key_count);                    \
    DO(SECTION_PATHS, paths, path_count);                 \
    DO(SECTION_STEPS, steps, step_count);                 \
    DO(SECTION_LEDGER, ledger, ledger_count);             \
    DO(SECTION_CLASSES, classes, class_count);            \
    DO(SECTION_LARGE_HEAP, large_heap, large_heap_count); \
    DO(SECTION_MAP, cells, cell_count);                   \
    DO(SECTION_COMPACTION, compaction, compaction_count); \
    DO(SECTION_HISTORY, history, history_count);          \
    DO(SECTION_TIMELINE, points, point_count)

static void copy_sections(struct snapshot *snapshot, const struct section sections[]) {
#define COPY(type, array, count) \
    snapshot->array = copy_records(sections[type], sizeof *snapshot->array, &snapshot->count)
    EACH_SECTION(COPY);
#undef COPY
}

void snapshot_put_section(FILE *file, uint32_t type, const void *records, size_t each,
                          size_t count) {
    static const char zeros[SNAPSHOT_ALIGNMENT];
    if (!count) return;
    fwrite(&(struct snapshot_section){type, (uint32_t)each, count}, sizeof(struct snapshot_section),
           1, file);
    fwrite(records, each, count, file);
    fwrite(zeros, 1, -(each * count) % SNAPSHOT_ALIGNMENT, file);
}

struct bytes snapshot_serialise(const struct snapshot *snapshot) {
    struct bytes bytes;
    FILE *file = allocated(open_memstream(&bytes.data, &bytes.size));
    fwrite(&(struct snapshot_header){0}, sizeof(struct snapshot_header), 1, file);
#define PUT(type, array, count) \
    snapshot_put_section(file, type, snapshot->array, sizeof *snapshot->array, snapshot->count)
    EACH_SECTION(PUT);
#undef PUT
    output_close(file, "a snapshot");
    snapshot_seal(bytes.data, bytes.size);
    return bytes;
}

/* Index 0 means none, also where there is no record at all. */
static bool within(size_t index, size_t count) { return index == 0 || index < count; }

static const char *check_process(const struct snapshot *snapshot) {
    const struct snapshot_process *process = snapshot->process;
    size_t size = snapshot->string_bytes;
    if (snapshot->process_count != 1) return "it does not describe one process";
    if (size && (snapshot->strings[0] || snapshot->strings[size - 1]))
        return "its strings are not terminated";
    if (!within(process->warning, size)) return "its warning is out of range";
    if (!within(snapshot->wishes->suppressions, size)) return "its suppressions are out of range";
    for (size_t i = 0, at = process->command; i < process->argument_count; i++) {
        if (at >= size) return "its command is out of range";
        at += strlen(snapshot->strings + at) + 1;
    }
    return NULL;
}

static const char *check_stacks(const struct snapshot *snapshot) {
    for (size_t i = 0; i < snapshot->module_count; i++) {
        const struct snapshot_module *module = &snapshot->modules[i];
        if (!within(module->path, snapshot->string_bytes) ||
            !within(module->build_id, snapshot->string_bytes))
            return "a module's name is out of range";
        size_t image_bytes = snapshot->image_words * sizeof *snapshot->images;
        if (module->image_offset > image_bytes ||
            module->image_bytes > image_bytes - module->image_offset)
            return "a module's file is out of range";
        const char *id = snapshot->strings + module->build_id;
        size_t digits = strspn(id, "0123456789abcdef");
        if (id[digits] || digits % 2) return "a build ID is not hexadecimal";
    }
    for (size_t i = 0; i < snapshot->frame_count; i++) {
        const struct snapshot_frame *frame = &snapshot->frames[i];
        if (!within(frame->caller, i) || !within(frame->module, snapshot->module_count))
            return "a frame's caller or module is out of range";
    }
    for (size_t i = 0; i < snapshot->site_count; i++)
        if (!within(snapshot->sites[i].frame, snapshot->frame_count))
            return "a site's stack is out of range";
    for (size_t i = 0; i < snapshot->point_count * POINT_SITES; i++)
        if (!within(snapshot->points[i / POINT_SITES].frames[i % POINT_SITES],
                    snapshot->frame_count))
            return "a stack of the timeline is out of range";
    const struct snapshot_misuse *misuse = snapshot->misuse;
    if (!within(misuse->frame, snapshot->frame_count) ||
        !within(misuse->free_frame, snapshot->frame_count) ||
        !within(misuse->allocation_frame, snapshot->frame_count))
        return "a misuse's stack is out of range";
    return NULL;
}

static const char *check_paths(const struct snapshot *snapshot) {
    for (size_t i = 0; i < snapshot->path_count; i++) {
        const struct snapshot_path *path = &snapshot->paths[i];
        if (path->site >= snapshot->site_count || !within(path->module, snapshot->module_count) ||
            !within(path->frame, snapshot->frame_count) ||
            !within(path->name, snapshot->string_bytes) ||
            (size_t)path->first_step + path->step_count > snapshot->step_count)
            return "a path is out of range";
    }
    for (size_t i = 0; i < snapshot->step_count; i++)
        if (!within(snapshot->steps[i].frame, snapshot->frame_count))
            return "a path's step is out of range";
    return NULL;
}

size_t snapshot_stated_size(const void *bytes, size_t size) {
    struct snapshot_header header;
    if (size < sizeof header) return 0;
    memcpy(&header, bytes, sizeof header);
    bool is_ours = memcmp(header.magic, SNAPSHOT_MAGIC, sizeof header.magic) == 0;
    return is_ours && header.version <= SNAPSHOT_VERSION ? header.file_bytes : 0;
}

char *snapshot_parse(struct snapshot *snapshot, const void *bytes, size_t size) {
    const char *start = bytes;
    *snapshot = (struct snapshot){0};
    char *problem = check_header(start, size);
    if (problem) return problem;

    struct section sections[SECTION_TYPES] = {0};
    const char *why = find_sections(sections, start + sizeof(struct snapshot_header), start + size);
    if (why) return corrupt(why);
    copy_sections(snapshot, sections);
    why = check_process(snapshot);
    if (!why) why = check_stacks(snapshot);
    if (!why) why = check_paths(snapshot);
    return why ? corrupt(why) : NULL;
}

void snapshot_free(struct snapshot *snapshot) {
    void *arrays[] = {snapshot->process,    snapshot->totals,  snapshot->ledger,
                      snapshot->large_heap, snapshot->strings, snapshot->modules,
                      snapshot->frames,     snapshot->sites,   snapshot->paths,
                      snapshot->steps,      snapshot->classes, snapshot->cells,
                      snapshot->compaction, snapshot->history, snapshot->points};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) free(arrays[i]);
    free(snapshot->misuse);
    free(snapshot->keys);
    free(snapshot->wishes);
    free(snapshot->images);
}
