/* Messages that follow one another are read as one, with their lists joined. So each record goes
 * out as a profile of its own, and only the tables that find repeats are kept. */
#include "cli/report/pprof.h"

#include <search.h>
#include <stdlib.h>
#include <zlib.h>

#include "cli/progress.h"
#include "cli/report/formats.h"
#include "cli/report/notes.h"
#include "cli/support.h"
#include <src/cli/report/pprof.pb-c.h>

enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS, DEFAULT_MEMORY_LEVEL = 8 };

/* The first four are those of Go's and jemalloc's heap profiles. */
static const struct sample_type {
    const char *name;
    unsigned measure;
    bool counts_blocks;
} types[] = {
    {"alloc_objects", MEASURE_USAGE + USAGE_ALLOCATED, true},
    {"alloc_space", MEASURE_USAGE + USAGE_ALLOCATED, false},
    {"inuse_objects", MEASURE_USAGE + USAGE_IN_USE, true},
    {"inuse_space", MEASURE_USAGE + USAGE_IN_USE, false},
    {"leaked_objects", KINDS_LEAKED, true},
    {"leaked_space", KINDS_LEAKED, false},
    {"peak_objects", MEASURE_USAGE + USAGE_PEAK, true},
    {"peak_space", MEASURE_USAGE + USAGE_PEAK, false},
    {"temporary_objects", MEASURE_USAGE + USAGE_TEMPORARY, true},
    {"temporary_space", MEASURE_USAGE + USAGE_TEMPORARY, false},
    {"pinned_space", MEASURE_PINNED, false},
    {"mapped_space", MEASURE_USAGE + USAGE_MAPPED, false},
    {"reclaimed_space", MEASURE_USAGE + USAGE_RECLAIMED, false},
};
enum { TYPE_COUNT = sizeof types / sizeof *types };

struct table {
    void *tree; /* of struct record */
    uint64_t count;
};

struct record {
    uint64_t words[3];
    char *text; /* or NULL */
    uint64_t number;
};

struct pprof {
    ProtobufCBuffer buffer;
    z_stream zip;
    FILE *stream;
    struct table strings, mappings, functions, locations;
};

static void compress_some(struct pprof *pprof, const uint8_t *bytes, size_t length, int flush) {
    pprof->zip.next_in = (uint8_t *)bytes;
    pprof->zip.avail_in = (uInt)length;
    do {
        uint8_t output[BUFSIZ];
        pprof->zip.next_out = output;
        pprof->zip.avail_out = sizeof output;
        deflate(&pprof->zip, flush);
        fwrite(output, 1, sizeof output - pprof->zip.avail_out, pprof->stream);
    } while (!pprof->zip.avail_out);
}

static void append(ProtobufCBuffer *buffer, size_t length, const uint8_t *bytes) {
    compress_some((struct pprof *)buffer, bytes, length, Z_NO_FLUSH);
}

#define MESSAGE(Type, type, ...) \
    (&(Pprof__##Type){PROTOBUF_C_MESSAGE_INIT(&pprof__##type##__descriptor), __VA_ARGS__})
#define WRITE(pprof, ...) \
    pprof__profile__pack_to_buffer(MESSAGE(Profile, profile, __VA_ARGS__), &(pprof)->buffer)
#define WRITE_ONE(pprof, Type, type, ...) \
    WRITE(pprof, .n_##type##s = 1, .type##s = (Pprof__##Type *[]){MESSAGE(Type, type, __VA_ARGS__)})

static int by_content(const void *first, const void *second) {
    const struct record *a = first, *b = second;
    return a->text ? strcmp(a->text, b->text) : memcmp(a->words, b->words, sizeof a->words);
}

/* Stores the entry's number, from 1, and returns whether it is new. */
static bool is_new(struct table *table, struct record wanted, uint64_t *number) {
    struct record **known = tfind(&wanted, &table->tree, by_content);
    *number = known ? (*known)->number : ++table->count;
    if (known) return false;
    struct record *entry = zeroed(1, sizeof *entry + (wanted.text ? strlen(wanted.text) + 1 : 0));
    *entry = wanted;
    entry->number = *number;
    if (wanted.text) entry->text = memcpy(entry + 1, wanted.text, strlen(wanted.text) + 1);
    allocated(tsearch(entry, &table->tree, by_content));
    return true;
}

static int64_t string_of(struct pprof *pprof, const char *text) {
    char *string = (char *)(text ? text : "");
    uint64_t number;
    if (is_new(&pprof->strings, (struct record){.text = string}, &number))
        WRITE(pprof, .n_strings = 1, .strings = &string);
    return (int64_t)number - 1;
}

static uint64_t mapping_of(struct pprof *pprof, const struct snapshot *snapshot, uint32_t module) {
    if (!module) return 0;
    int64_t file = string_of(pprof, snapshot->strings + snapshot->modules[module].path);
    int64_t build_id = string_of(pprof, snapshot->strings + snapshot->modules[module].build_id);
    uint64_t id;
    if (is_new(&pprof->mappings, (struct record){.words = {(uint64_t)file, (uint64_t)build_id}},
               &id))
        WRITE_ONE(pprof, Mapping, mapping, .id = id, .file = file, .build_id = build_id,
                  .has_functions = true);
    return id;
}

static uint64_t function_of(struct pprof *pprof, const struct frame *frame) {
    char *text = frame_name(frame);
    int64_t name = string_of(pprof, text), symbol = string_of(pprof, frame->symbol),
            file = string_of(pprof, frame->file);
    free(text);
    uint64_t id;
    if (is_new(&pprof->functions,
               (struct record){.words = {(uint64_t)name, (uint64_t)symbol, (uint64_t)file}}, &id))
        WRITE_ONE(pprof, Function, function, .id = id, .name = name, .system_name = symbol,
                  .file = file);
    return id;
}

/* The frames are those at one address: the inlined calls, and then the real one. */
static uint64_t location_of(struct pprof *pprof, const struct snapshot *snapshot, uint32_t module,
                            struct frames frames) {
    uint64_t id, address = frames.entries->offset;
    if (!is_new(&pprof->locations,
                (struct record){.words = {(uintptr_t)frames.entries->module, address}}, &id))
        return id;
    Pprof__Line *lines = zeroed(frames.count, sizeof *lines);
    Pprof__Line **list = zeroed(frames.count, sizeof(Pprof__Line *));
    for (size_t i = 0; i < frames.count; i++) {
        lines[i] = *MESSAGE(Line, line, .function = function_of(pprof, &frames.entries[i]),
                            .line = frames.entries[i].line);
        list[i] = &lines[i];
    }
    uint64_t mapping = mapping_of(pprof, snapshot, module);
    WRITE_ONE(pprof, Location, location, .id = id, .mapping = mapping, .address = address,
              .n_lines = frames.count, .lines = list);
    free(list);
    free(lines);
    return id;
}

struct pprof *pprof_begin(FILE *stream, const struct snapshot *snapshot) {
    const struct snapshot_process *process = snapshot->process;
    struct pprof *pprof = zeroed(1, sizeof *pprof);
    pprof->buffer.append = append;
    pprof->stream = stream;
    if (deflateInit2(&pprof->zip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                     DEFAULT_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        allocated(NULL);
    string_of(pprof, "");
    /* pprof takes the first mapping for the program. */
    for (uint32_t module = 1; module < snapshot->module_count; module++)
        if (snapshot->modules[module].flags & MODULE_IS_PROGRAM)
            mapping_of(pprof, snapshot, module);
    for (const struct sample_type *each = types; each < types + TYPE_COUNT; each++) {
        int64_t name = string_of(pprof, each->name),
                unit = string_of(pprof, each->counts_blocks ? "count" : "bytes");
        Pprof__ValueType *type = MESSAGE(ValueType, value_type, .type = name, .unit = unit);
        WRITE(pprof, .n_sample_types = 1, .sample_types = &type);
    }
    int64_t usual = string_of(pprof, "inuse_space");
    WRITE(pprof, .time_nanoseconds = (int64_t)process->time,
          .duration_nanoseconds = (int64_t)process->run_nanoseconds, .default_sample_type = usual);
    return pprof;
}

static uint64_t value_of(const struct snapshot_site *site, const struct sample_type *type) {
    if (!type->counts_blocks) return site_measure(site, type->measure);
    return type->measure >= MEASURE_USAGE ? site->usage[type->measure - MEASURE_USAGE].blocks
                                          : amounts_sum(site->kinds, type->measure).blocks;
}

void pprof_add(struct pprof *pprof, const struct stacks *stacks, uint32_t stack, size_t depth,
               const struct snapshot_site *now, const struct snapshot_site *before) {
    int64_t values[TYPE_COUNT];
    bool has_any = false;
    for (size_t i = 0; i < TYPE_COUNT; i++)
        has_any |=
            (values[i] = (int64_t)(value_of(now, &types[i]) - value_of(before, &types[i]))) != 0;
    if (!has_any) return;
    const struct snapshot *snapshot = stacks->snapshot;
    uint64_t *locations = NULL;
    size_t count = 0;
    for (size_t left = stacks_shown_depth(stacks, stack, depth); left--;
         stack = snapshot->frames[stack].caller)
        APPEND(locations, count,
               location_of(pprof, snapshot, snapshot->frames[stack].module,
                           stacks_frame(stacks, stack)));
    WRITE_ONE(pprof, Sample, sample, .n_locations = count, .locations = locations,
              .n_values = TYPE_COUNT, .values = values);
    free(locations);
}

void pprof_end(struct pprof *pprof) {
    compress_some(pprof, NULL, 0, Z_FINISH);
    deflateEnd(&pprof->zip);
    void *trees[] = {pprof->strings.tree, pprof->mappings.tree, pprof->functions.tree,
                     pprof->locations.tree};
    for (size_t i = 0; i < sizeof trees / sizeof *trees; i++) tdestroy(trees[i], free);
    free(pprof);
}

static void add_comment(const char *sentence, void *pprof) {
    int64_t comment = string_of(pprof, sentence);
    WRITE(((struct pprof *)pprof), .n_comments = 1, .comments = &comment);
}

void pprof_write(FILE *stream, const struct findings *findings, const struct settings *settings) {
    (void)settings;
    const struct snapshot *snapshot = &findings->snapshot;
    struct pprof *pprof = pprof_begin(stream, snapshot);
    notes_on_figures(findings, add_comment, pprof);
    for (size_t i = 0; i < snapshot->site_count; i++) {
        const struct snapshot_site *site = &snapshot->sites[i];
        progress_count("writing the profile", i, snapshot->site_count);
        pprof_add(pprof, &findings->stacks, site->frame, STACK_MAX_DEPTH, site,
                  &(struct snapshot_site){0});
    }
    pprof_end(pprof);
}
