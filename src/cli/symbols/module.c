#include "cli/symbols/module.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "cli/support.h"
#include "cli/symbols/fetching.h"
#include "cli/symbols/names.h"
#include "cli/symbols/source.h"
#include "cli/symbols/symbol_table.h"

struct module {
    struct elf_identity identity;
    const char *real_path;
    bool has_symbols, has_units;
    struct elf_files files;
    struct ranges symbols, units;
    void *answers; /* a tsearch tree of struct answer */
};

struct answer {
    uint64_t offset;
    struct frames frames;
};

static int by_identity(const void *first, const void *second) {
    const struct elf_identity *a = first, *b = second;
    int order = strcmp(a->path, b->path);
    if (!order) order = strcmp(a->build_id, b->build_id);
    if (!order) order = ORDER(a->image_bytes, b->image_bytes);
    return order || *a->build_id ? order : ORDER(a->time, b->time);
}

struct module *module_get(const struct elf_identity *identity) {
    static void *modules;
    struct module **known = tfind(identity, &modules, by_identity);
    if (known) return *known;
    struct module *module = zeroed(1, sizeof *module);
    module->identity = *identity;
    module->identity.path = formatted("%s", identity->path);
    module->identity.build_id = formatted("%s", identity->build_id);
    if (identity->image)
        module->identity.image =
            memcpy(zeroed(identity->image_bytes, 1), identity->image, identity->image_bytes);
    allocated(tsearch(module, &modules, by_identity));
    return module;
}

const char *module_symbol(struct module *module, uint64_t offset, uint64_t *start) {
    if (!module->has_symbols) {
        module->files = elf_files_open(&module->identity);
        module->symbols = symbol_table_read(module->files.binary, module->files.debug);
        module->real_path = realpath(module->identity.path, NULL);
        if (!module->real_path) module->real_path = module->identity.path;
        module->has_symbols = true;
    }
    return symbol_table_find(&module->symbols, offset, start);
}

/* libdw unpacks all of a file's DWARF as it opens it, which for the C library takes 50 ms. */
static struct {
    char *build_id; /* NULL if nothing is being read */
    pthread_t reader;
    Elf *debug;
    struct ranges units;
} ahead;

static void *read_units(void *unused) {
    ahead.units = source_read(ahead.debug);
    return unused;
}

void module_read_ahead(void) {
    cpu_set_t processors;
    Dl_info library;
    if (fetching_is_enabled() || sched_getaffinity(0, sizeof processors, &processors) ||
        CPU_COUNT(&processors) < 2 ||
        !dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &library))
        return;
    char *build_id = NULL;
    ahead.debug = elf_files_open_debug(library.dli_fname, &build_id);
    if (ahead.debug && pthread_create(&ahead.reader, NULL, read_units, NULL) == 0)
        ahead.build_id = build_id;
    else
        free(build_id);
}

static const struct ranges *units_of(struct module *module) {
    if (ahead.build_id && strcmp(ahead.build_id, module->identity.build_id) == 0) {
        pthread_join(ahead.reader, NULL);
        free(ahead.build_id);
        ahead.build_id = NULL;
        module->units = ahead.units;
        module->has_units = true;
    }
    if (!module->has_units) {
        module->units = source_read(module->files.binary);
        if (!module->units.count) module->units = source_read(module->files.debug);
        module->has_units = true;
    }
    return &module->units;
}

static struct frames look_up(struct module *module, uint64_t offset) {
    const char *linker_symbol = module_symbol(module, offset, NULL);
    struct source_place places[SOURCE_MAX_PLACES];
    size_t count = source_find(units_of(module), offset, places);
    /* DWARF has only the bare name of a static C++ function, and only one of a function's aliases.
     */
    if (linker_symbol) places[count - 1].symbol = linker_symbol;

    struct frames frames = {zeroed(count, sizeof *frames.entries), count};
    for (size_t i = 0; i < count; i++)
        frames.entries[i] = (struct frame){
            .symbol = places[i].symbol,
            .function = places[i].symbol ? symbol_demangled(places[i].symbol) : NULL,
            .bare_name = places[i].bare_name,
            .file = places[i].file,
            .line = places[i].line,
            .module = module->identity.path,
            .real_module = module->real_path,
            .offset = offset,
            .inlined = i + 1 < count,
            .lacks_scope = places[i].lacks_scope && places[i].symbol != linker_symbol,
        };
    return frames;
}

static int by_offset(const void *first, const void *second) {
    const struct answer *a = first, *b = second;
    return ORDER(a->offset, b->offset);
}

struct frames module_frames(struct module *module, uint64_t offset) {
    struct answer **known = tfind(&(struct answer){.offset = offset}, &module->answers, by_offset);
    if (known) return (*known)->frames;
    struct answer *answer = zeroed(1, sizeof *answer);
    *answer = (struct answer){offset, look_up(module, offset)};
    allocated(tsearch(answer, &module->answers, by_offset));
    return answer->frames;
}

const char *module_problem(const struct module *module) { return module->files.problem; }

char *frame_name(const struct frame *frame) {
    return frame->function ? formatted("%s", frame->function) : frame_place(frame);
}

char *frame_place(const struct frame *frame) {
    if (!frame->module) return formatted("0x%" PRIx64, frame->offset);
    return formatted("%s+0x%" PRIx64, basename(frame->module), frame->offset);
}
