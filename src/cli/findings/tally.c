/* The process may have died in the middle of any change, and its file may have stopped growing. So
 * a reference to something that is not there is dropped, and is no error. */
#include "cli/findings/tally.h"

#include <stdlib.h>
#include <time.h>

#include "base/tally.h"
#include "cli/support.h"

bool tally_is(struct bytes bytes) {
    return bytes.size >= strlen(TALLY_MAGIC) &&
           !memcmp(bytes.data, TALLY_MAGIC, strlen(TALLY_MAGIC));
}

bool tally_has_executed(struct bytes bytes) {
    const struct tally *tally = (const void *)bytes.data;
    return tally_is(bytes) && bytes.size >= sizeof *tally && tally->has_executed &&
           !tally->snapshot_bytes;
}

static bool is_whole(const struct tally_entry *entry, size_t room) {
    if (room < sizeof *entry || entry->bytes < sizeof *entry || entry->bytes > room ||
        entry->bytes % TALLY_ALIGNMENT)
        return false;
    if (entry->type == TALLY_SITE) return entry->bytes == sizeof(struct tally_site);
    if (entry->type == TALLY_DRAFT) return entry->bytes == sizeof(struct tally_draft);
    bool has_strings = entry->type == TALLY_MODULE || entry->type == TALLY_COMMAND;
    return !has_strings || (entry->bytes > sizeof(struct tally_strings) &&
                            !((const char *)entry)[entry->bytes - 1]);
}

/* Cuts the tally down to the part that is safe to follow. */
static void repair(struct tally *tally, size_t size) {
    size_t end = sizeof *tally, places = size / TALLY_ALIGNMENT;
    bool *is_site = zeroed(places, sizeof *is_site);
    for (struct tally_entry *entry;
         end < tally->bytes && is_whole(entry = (void *)((char *)tally + end), size - end);
         end += entry->bytes)
        is_site[end / TALLY_ALIGNMENT] = entry->type == TALLY_SITE;
    tally->bytes = end;
    tally->searched = sizeof *tally;
    for (tally_place *each = tally->leaders; each < tally->leaders + POINT_SITES; each++)
        if (*each >= places || !is_site[*each]) *each = 0;
    for (struct tally_draft *draft = NULL; (draft = tally_next(tally, draft, TALLY_DRAFT));) {
        if (draft->count > DRAFT_LINES) draft->count = DRAFT_LINES;
        for (struct tally_line *line = draft->lines; line < draft->lines + draft->count; line++)
            if (line->site >= places || !is_site[line->site]) line->site = 0;
    }
    free(is_site);
}

struct writer {
    const struct tally *tally;
    FILE *file, *strings;
    size_t frame_count;
};

static uint32_t put_string(FILE *strings, const char *text) {
    long offset = ftell(strings);
    fwrite(text, 1, strlen(text) + 1, strings);
    return (uint32_t)offset;
}

/* Past the entry's end, each is the empty string. */
static uint32_t put_next_string(FILE *strings, const struct tally_strings *entry, size_t *at) {
    const char *text = *at < entry->entry.bytes - sizeof *entry ? entry->text + *at : "";
    *at += strlen(text) + 1;
    return put_string(strings, text);
}

static void put_stacks(struct writer *writer) {
    const struct tally *tally = writer->tally;
    struct snapshot_module *modules = NULL;
    size_t module_count = 0;
    APPEND(modules, module_count, (struct snapshot_module){0});
    for (const struct tally_strings *each = NULL; (each = tally_next(tally, each, TALLY_MODULE));) {
        size_t at = 0;
        struct snapshot_module module = {.path = put_next_string(writer->strings, each, &at),
                                         .flags = each->value ? MODULE_IS_PROGRAM : 0};
        module.build_id = put_next_string(writer->strings, each, &at);
        APPEND(modules, module_count, module);
    }
    struct snapshot_frame *frames = NULL;
    for (const struct tally_frames *each = NULL; (each = tally_next(tally, each, TALLY_FRAMES));)
        for (size_t i = 0; i < (each->entry.bytes - sizeof *each) / sizeof *frames; i++)
            APPEND(frames, writer->frame_count, each->frames[i]);
    snapshot_put_section(writer->file, SECTION_MODULES, modules, sizeof *modules, module_count);
    snapshot_put_section(writer->file, SECTION_FRAMES, frames, sizeof *frames, writer->frame_count);
    free(modules);
    free(frames);
}

static uint32_t known_frame(const struct writer *writer, uint32_t frame) {
    return frame < writer->frame_count ? frame : 0;
}

static void put_figures(const struct writer *writer) {
    const struct tally *tally = writer->tally;
    struct snapshot_site *sites = NULL;
    size_t count = 0;
    for (const struct tally_site *each = NULL; (each = tally_next(tally, each, TALLY_SITE));) {
        if (!tally_shows_site(each, tally->sample_bytes)) continue;
        struct snapshot_site site = {.frame = known_frame(writer, each->frame),
                                     .allocator = each->allocator};
        tally_read_site(tally, each, site.usage);
        site.kinds[LEAK_REACHABLE] = site.usage[USAGE_IN_USE];
        APPEND(sites, count, site);
    }
    snapshot_put_section(writer->file, SECTION_SITES, sites, sizeof *sites, count);
    free(sites);

    struct snapshot_history history = tally_read_history(tally);
    struct snapshot_totals totals = {.kinds[LEAK_REACHABLE] = history.usage[USAGE_IN_USE],
                                     .generations[0] = history.usage[USAGE_IN_USE]};
    struct snapshot_point points[TALLY_POINTS];
    memcpy(points, tally->points, sizeof points);
    for (struct snapshot_point *point = points; point < points + TALLY_POINTS; point++)
        for (size_t i = 0; i < POINT_SITES; i++)
            point->frames[i] = known_frame(writer, point->frames[i]);
    snapshot_put_section(writer->file, SECTION_TOTALS, &totals, sizeof totals, 1);
    snapshot_put_section(writer->file, SECTION_HISTORY, &history, sizeof history, 1);
    snapshot_put_section(writer->file, SECTION_TIMELINE, points, sizeof *points,
                         tally->latest_point + 1);
}

static void put_process(const struct writer *writer, struct ending ending, bool is_cut) {
    const struct tally *tally = writer->tally;
    struct snapshot_process process = {
        .pid = tally->pid,
        .parent_pid = tally->parent_pid,
        .mode = tally->mode,
        .cause = ending.cause,
        .status = (uint32_t)ending.status,
        .flags = SNAPSHOT_HAS_STACKS | (tally->is_forked ? SNAPSHOT_FORKED : 0),
        .command = (uint32_t)ftell(writer->strings),
        .time = tally->start_time + tally->nanoseconds,
        .run_nanoseconds = tally->nanoseconds,
        .sample_bytes = tally->sample_bytes,
    };
    const struct tally_strings *command = tally_next(tally, NULL, TALLY_COMMAND);
    for (size_t at = 0; command && at < command->value && at < command->entry.bytes;
         process.argument_count++)
        put_next_string(writer->strings, command, &at);
    if (is_cut)
        process.warning = put_string(writer->strings, "The tally's file could not grow to the end, "
                                                      "so the later sites are missing.");
    snapshot_put_section(writer->file, SECTION_PROCESS, &process, sizeof process, 1);
}

static struct bytes snapshot_of(const struct tally *tally, struct ending ending, bool is_cut) {
    struct bytes file, strings;
    struct snapshot_header header = {0};
    struct writer writer = {tally, allocated(open_memstream(&file.data, &file.size)),
                            allocated(open_memstream(&strings.data, &strings.size)), 0};
    fwrite(&header, sizeof header, 1, writer.file);
    put_string(writer.strings, "");
    put_stacks(&writer);
    put_figures(&writer);
    put_process(&writer, ending, is_cut);
    output_close(writer.strings, "a snapshot");
    snapshot_put_section(writer.file, SECTION_STRINGS, strings.data, 1, strings.size);
    output_close(writer.file, "a snapshot");
    free(strings.data);
    snapshot_seal(file.data, file.size);
    return file;
}

uint64_t tally_uptime(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static struct bytes copy_of(const char *bytes, size_t size) {
    return (struct bytes){memcpy(zeroed(size + 1, 1), bytes, size), size};
}

const char *tally_convert(struct bytes bytes, struct ending ending, struct bytes *snapshot) {
    if (bytes.size < sizeof(struct tally)) return "is truncated: it ends inside its header";
    struct tally *tally = (void *)copy_of(bytes.data, bytes.size).data;
    const char *problem = NULL;
    if (tally->version != TALLY_VERSION) {
        problem = "is a tally that only the release of tenure which made it can read";
    } else if (tally->file_bytes > bytes.size ||
               tally->snapshot_bytes > bytes.size - tally->file_bytes) {
        problem = "is truncated";
    } else if (tally->snapshot_bytes) {
        *snapshot = copy_of(bytes.data + tally->file_bytes, tally->snapshot_bytes);
    } else if (tally->latest_point >= TALLY_POINTS || !tally->history.point_nanoseconds ||
               tally->history.point_nanoseconds > UINT64_MAX / TALLY_POINTS) {
        problem = "is corrupt: its timeline is damaged";
    } else {
        uint64_t wanted = tally->bytes;
        repair(tally, bytes.size);
        tally_settle_all(tally, excess_over(ending.uptime, tally->start_uptime));
        *snapshot = snapshot_of(tally, ending, tally->bytes < wanted);
    }
    free(tally);
    return problem;
}

char *tally_parse(struct snapshot *snapshot, struct bytes tally) {
    struct bytes converted = {0};
    *snapshot = (struct snapshot){0};
    const char *flaw = tally_convert(tally, (struct ending){.cause = CAUSE_UNSEEN}, &converted);
    char *problem =
        flaw ? formatted("%s", flaw) : snapshot_parse(snapshot, converted.data, converted.size);
    free(converted.data);
    return problem;
}

void tally_replace(struct bytes *bytes, struct ending ending) {
    struct bytes snapshot;
    if (!tally_is(*bytes) || tally_convert(*bytes, ending, &snapshot)) return;
    free(bytes->data);
    *bytes = snapshot;
}
