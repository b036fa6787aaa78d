#include "audit/output.h"

#include "audit/census.h"
#include "base/text.h"
#include "profile/frames.h"
#include "profile/store.h"

/* Describing roots interns a few stacks more. */
enum { LATE_FRAMES = 1 << 16 };

struct buffer {
    enum area_name area;
    size_t length;
};

static struct buffer file, strings;
static size_t section_offset;
static bool has_failed;

static uint32_t *index_of_frame, *frame_at_index;
static size_t frame_limit, frame_count;

static void append(struct buffer *buffer, const void *bytes, size_t size) {
    char *start = os_area_grow(buffer->area, buffer->length + size);
    if ((has_failed |= !start)) return;
    memcpy(start + buffer->length, bytes, size);
    buffer->length += size;
}

static void pad(void) {
    static const char zeros[SNAPSHOT_ALIGNMENT];
    append(&file, zeros, -file.length % SNAPSHOT_ALIGNMENT);
}

void output_begin(enum area_name area) {
    file = (struct buffer){area, 0};
    strings = (struct buffer){AREA_STRINGS, 0};
    has_failed = false;
    append(&file, &(struct snapshot_header){0}, sizeof(struct snapshot_header));
    output_string("", 0);
}

void output_section(enum snapshot_section_type type, size_t record_bytes) {
    pad();
    section_offset = file.length;
    struct snapshot_section section = {type, (uint32_t)record_bytes, 0};
    append(&file, &section, sizeof section);
}

void output_records(const void *records, size_t count) {
    if (has_failed) return;
    struct snapshot_section *section = (void *)((char *)os_area_start(file.area) + section_offset);
    section->count += count;
    append(&file, records, count * section->record_bytes);
}

uint32_t output_string(const char *text, size_t length) {
    size_t offset = strings.length;
    append(&strings, text, length);
    append(&strings, "", 1);
    return (uint32_t)offset;
}

bool output_prepare_frames(void) {
    frame_limit = frames.count + LATE_FRAMES;
    frame_count = 1;
    index_of_frame = census_scratch(frame_limit, sizeof *index_of_frame);
    frame_at_index = census_scratch(frame_limit, sizeof *frame_at_index);
    return index_of_frame && frame_at_index;
}

uint32_t output_frame(uint32_t frame) {
    if (frame == NO_FRAME || frame == FRAME_OWN || frame >= frame_limit) return 0;
    /* Callers come first, so the new frames are counted and then numbered from the inside. */
    for (uint32_t each = frame; each && !index_of_frame[each]; each = frames.list[each].caller)
        frame_count++;
    uint32_t index = (uint32_t)frame_count;
    for (uint32_t each = frame; each && !index_of_frame[each]; each = frames.list[each].caller)
        frame_at_index[index_of_frame[each] = --index] = each;
    return index_of_frame[frame];
}

/* A name in /proc means nothing once the process has gone. */
static bool needs_image(const struct module *module) {
    return module->image && (text_starts_with(module->path, "/proc/") ||
                             text_starts_with(module->path, "/dev/fd/") ||
                             !os_image_is_at(module->image, module->path));
}

static void write_images(void) {
    output_section(SECTION_IMAGES, sizeof(uint64_t));
    for (size_t number = NO_MODULE + 1; number < module_count; number++) {
        struct module *module = &modules[number];
        module->is_in_snapshot = false;
        if (!needs_image(module)) continue;
        if ((module->is_in_snapshot = os_image_open(module->image)))
            output_records((const void *)module->image->start,
                           align_up(module->image->bytes, sizeof(uint64_t)) / sizeof(uint64_t));
        os_image_close(module->image);
    }
}

void output_frames_and_modules(void) {
    size_t image_offset = 0;
    write_images();
    output_section(SECTION_FRAMES, sizeof(struct snapshot_frame));
    output_records(&(struct snapshot_frame){0}, 1);
    for (size_t index = 1; index < frame_count; index++) {
        struct snapshot_frame frame = store_frame_record(frame_at_index[index]);
        frame.caller = index_of_frame[frame.caller];
        output_records(&frame, 1);
    }
    output_section(SECTION_MODULES, sizeof(struct snapshot_module));
    output_records(&(struct snapshot_module){0}, 1);
    for (size_t number = NO_MODULE + 1; number < module_count; number++) {
        const struct module *module = &modules[number];
        struct snapshot_module record = {.flags = (module->is_program ? MODULE_IS_PROGRAM : 0) |
                                                  (module->link_map ? 0 : MODULE_WAS_UNLOADED)};
        if (module->is_in_snapshot) {
            record.image_offset = image_offset;
            record.image_bytes = module->image->bytes;
            image_offset += align_up(record.image_bytes, sizeof(uint64_t));
        }
        record.path = output_string(module->path, strlen(module->path));
        record.build_id = output_string(module->build_id, strlen(module->build_id));
        output_records(&record, 1);
    }
}

size_t output_finish(void) {
    output_section(SECTION_STRINGS, 1);
    output_records(os_area_start(strings.area), strings.length);
    pad();
    os_area_clear(strings.area);
    if (has_failed) return 0;
    snapshot_seal(os_area_start(file.area), file.length);
    return file.length;
}
