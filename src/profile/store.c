#include "profile/store.h"

#include <string.h>

#include "os/area.h"
#include "os/clock.h"
#include "os/process.h"
#include "profile/frames.h"
#include "profile/store_file.h"

struct tally *the_tally;
tally_place *store_places;
size_t store_place_count;

const int store_sole_claim = 1, *store_claim = &store_sole_claim;

static size_t frames_copied, modules_copied;

uint64_t store_now(void) { return excess_over(os_now_cheaply(), the_tally->start_uptime); }

void store_restart(void) {
    the_tally->pid = (uint32_t)os_process_id();
    the_tally->is_forked = os_process_is_forked();
    the_tally->start_time = os_time_on(CLOCK_REALTIME);
    the_tally->start_uptime = os_now_cheaply();
    tally_restart(the_tally);
}

void *store_add(enum tally_entry_type type, size_t bytes) {
    bytes = align_up(bytes, TALLY_ALIGNMENT);
    if (!os_area_grow(AREA_TALLY, the_tally->bytes + bytes)) return NULL;
    store_file_extend();
    struct tally_entry *entry = (void *)((char *)the_tally + the_tally->bytes);
    *entry = (struct tally_entry){type, (uint32_t)bytes};
    the_tally->bytes += bytes;
    return entry;
}

static char *add_strings(enum tally_entry_type type, uint64_t value, size_t bytes) {
    struct tally_strings *strings = store_add(type, sizeof *strings + bytes + 1);
    if (strings) strings->value = value;
    return strings ? strings->text : NULL;
}

void store_add_command(const char *command, size_t bytes) {
    char *text = add_strings(TALLY_COMMAND, bytes, bytes);
    if (text) memcpy(text, command, bytes);
}

struct snapshot_frame store_frame_record(uint32_t frame) {
    uint64_t place = frames.list[frame].place, module = place >> PLACE_MODULE_SHIFT;
    return (struct snapshot_frame){frames.list[frame].caller, (uint32_t)module,
                                   place - (module << PLACE_MODULE_SHIFT)};
}

static bool copy_modules_up_to(size_t number) {
    for (; modules_copied < number; modules_copied++) {
        const struct module *module = &modules[modules_copied + 1];
        size_t path_bytes = strlen(module->path) + 1, id_bytes = strlen(module->build_id) + 1;
        char *text = add_strings(TALLY_MODULE, module->is_program, path_bytes + id_bytes);
        if (!text) return false;
        memcpy(text, module->path, path_bytes);
        memcpy(text + path_bytes, module->build_id, id_bytes);
    }
    return true;
}

/* Frames and modules never change once a site can name them, so this needs no lock of theirs. */
static bool copy_frames_up_to(uint32_t last) {
    if (last < frames_copied) return true;
    for (uint32_t frame = (uint32_t)frames_copied; frame <= last; frame++)
        if (!copy_modules_up_to(store_frame_record(frame).module)) return false;
    size_t count = last + 1 - frames_copied;
    struct tally_frames *copy =
        store_add(TALLY_FRAMES, sizeof *copy + count * sizeof *copy->frames);
    for (size_t index = 0; copy && index < count; index++)
        copy->frames[index] = store_frame_record((uint32_t)frames_copied++);
    return copy != NULL;
}

static bool make_place_for(uint32_t frame) {
    if (frame < store_place_count) return true;
    if (!os_area_grow(AREA_TALLY_PLACES, (frame + 1) * sizeof *store_places)) return false;
    __atomic_store_n(&store_place_count,
                     os_area_bytes_from((uintptr_t)store_places) / sizeof *store_places,
                     __ATOMIC_RELEASE);
    return true;
}

static bool add_site(uint32_t frame, unsigned allocator) {
    struct tally_site *site = make_place_for(frame) && copy_frames_up_to(frame)
                                  ? store_add(TALLY_SITE, sizeof *site)
                                  : NULL;
    if (!site) return false;
    site->frame = frame;
    site->allocator = (uint16_t)allocator;
    STORE(store_places[frame], tally_place_of(the_tally, site));
    return true;
}

struct tally_site *store_site(uint32_t frame, unsigned allocator) {
    if (!store_find_site(frame) && !add_site(frame, allocator)) frame = NO_FRAME;
    return tally_at(the_tally, store_places[frame]);
}

bool store_prepare(void) {
    if (!(the_tally = os_area_grow(AREA_TALLY, sizeof *the_tally))) return false;
    store_places = os_area_start(AREA_TALLY_PLACES);
    memcpy(the_tally->magic, TALLY_MAGIC, sizeof the_tally->magic);
    the_tally->version = TALLY_VERSION;
    the_tally->mode = (uint16_t)process_options.mode;
    the_tally->sample_bytes = process_options.sample;
    the_tally->bytes = sizeof *the_tally;
    store_restart();
    return add_site(NO_FRAME, 0);
}
