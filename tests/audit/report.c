#include "report.h"

enum { CAPACITY = 64 * MB };

/* Mapped, so that reading a snapshot changes nothing in the heap. */
static char *bytes;
static size_t length;

static void read_all(int descriptor) {
    MUST(descriptor >= 0);
    if (!bytes) bytes = map_anonymous(CAPACITY, MAP_PRIVATE);
    length = 0;
    for (ssize_t count; (count = read(descriptor, bytes + length, CAPACITY - 1 - length)) > 0;)
        length += count;
    bytes[length] = '\0';
    close(descriptor);
}

static void check_header(void) {
    const struct snapshot_header *header = (const void *)bytes;
    assert_memory_equal(header->magic, SNAPSHOT_MAGIC, sizeof header->magic);
    assert_int_equal(header->version, SNAPSHOT_VERSION);
    assert_int_equal(header->file_bytes, length);
    assert_int_equal(header->checksum, snapshot_checksum(header + 1, length - sizeof *header));
}

void report_read(const char *path) {
    read_all(open(path, O_RDONLY));
    check_header();
}

void report_read_after(const struct outcome *outcome) {
    assert_silent_success(outcome);
    report_read("snapshot");
}

const char *report_ask_self(enum request_kind kind) {
    int answer = ask_self(kind);
    if (answer < 0) return NULL;
    read_all(answer);
    return bytes;
}

void report_inspect_self(void) {
    assert_non_null(report_ask_self(REQUEST_SNAPSHOT));
    check_header();
}

const void *report_section(uint32_t type, size_t *count) {
    for (size_t at = sizeof(struct snapshot_header); at < length;) {
        const struct snapshot_section *section = (const void *)(bytes + at);
        *count = section->count;
        if (section->type == type) return section + 1;
        at += sizeof *section + (section->count * section->record_bytes + 7) / 8 * 8;
    }
    die("the snapshot has no section %u", type);
}

const char *report_string(uint32_t offset) {
    return (const char *)report_section(SECTION_STRINGS, &(size_t){0}) + offset;
}

const struct snapshot_site *report_site(enum leak_kind kind, size_t size) {
    size_t count;
    const struct snapshot_site *sites = report_section(SECTION_SITES, &count), *found = NULL;
    for (size_t i = 0; i < count; i++) {
        if (sites[i].kinds[kind].bytes != size) continue;
        REQUIRE(!found, "two sites have %zu bytes of kind %d", size, kind);
        found = &sites[i];
    }
    REQUIRE(found, "no site has %zu bytes of kind %d", size, kind);
    return found;
}

const struct snapshot_module *report_module_of(uint32_t frame) {
    return REPORTED(module, SECTION_MODULES) + REPORTED(frame, SECTION_FRAMES)[frame].module;
}

size_t report_depth(uint32_t frame) {
    const struct snapshot_frame *frames = REPORTED(frame, SECTION_FRAMES);
    size_t depth = 0;
    for (; frame; frame = frames[frame].caller, depth++) assert_true(frames[frame].caller < frame);
    return depth;
}
