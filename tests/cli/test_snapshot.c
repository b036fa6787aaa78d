/* The reader, on a stored snapshot and on damaged copies of it. samples/version-1.snapshot was made
 * from subjects/leaks.c and must never be made again: every later release has to read it. */
#include <stdio.h>
#include <stdlib.h>

#include "cli/bytes.h"
#include "cli/findings/snapshot.h"
#include "shell.h"

#define STORED "$SAMPLES/version-1.snapshot"
#define TOTALS "SUMMARY: 3,040 bytes in 4 blocks definitely lost, 24 bytes in 1 block indirectly"

static struct bytes stored(void) {
    struct bytes bytes;
    assert_true(bytes_read_file(&bytes, TESTS_DIRECTORY "/samples/version-1.snapshot"));
    return bytes;
}

static struct snapshot_section *section_of(struct bytes bytes, uint32_t type) {
    for (char *at = bytes.data + sizeof(struct snapshot_header);;) {
        struct snapshot_section *section = (void *)at;
        assert_true(at < bytes.data + bytes.size);
        if (section->type == type) return section;
        size_t size = section->count * section->record_bytes;
        at += sizeof *section + size + -size % SNAPSHOT_ALIGNMENT;
    }
}

/* Makes the header agree with the damage, as a faulty writer would. */
static void seal(struct bytes bytes) {
    struct snapshot_header *header = (void *)bytes.data;
    header->file_bytes = bytes.size;
    header->checksum = snapshot_checksum(header + 1, bytes.size - sizeof *header);
}

static void save(struct bytes bytes) {
    seal(bytes);
    assert_true(bytes_write_private(bytes, "changed"));
}

static bool is_accepted(const char *data, size_t size) {
    struct snapshot snapshot;
    char *problem = snapshot_parse(&snapshot, data, size);
    bool accepted = !problem;
    free(problem);
    snapshot_free(&snapshot);
    return accepted;
}

TEST(version_1_always_opens) {
    expect(0,
           "== Tenure: ./leaks\n*3,000 bytes in 3 blocks definitely lost from leaks+0x*"
           "[[]site d3f7225ccda4]*kept alive by a global at leaks+0x*" TOTALS,
           "tenure report " STORED " --json=json --html=html --folded=folded");
    expect(0, "SUMMARY: 0 bytes in 0 blocks", "tenure diff " STORED " " STORED);
}

TEST(says_what_is_wrong_with_a_file) {
#define PATCHED(offset)                                                  \
    "cat " STORED " >bad; printf '\\002' | dd of=bad bs=1 seek=" #offset \
    " conv=notrunc; tenure report bad"
    expect(125, "cannot read absent: No such file", "tenure report absent");
    expect(125, "cannot read .: Is a directory", "tenure report .");
    expect(125, "/dev/null is empty", "tenure report /dev/null");
    expect(125, "empty.c is not a Tenure snapshot", "tenure diff " STORED " empty.c");
    expect(125, "is truncated: it ends inside", "head -c 20 " STORED " | tenure report /dev/stdin");
    expect(125, "is truncated: it has 999 of its",
           "head -c 999 " STORED " | tenure report /dev/stdin");
    expect(125, "is corrupt: its length", "cat " STORED " " STORED " | tenure report /dev/stdin");
    expect(125, "bad has format version 2, and needs a newer tenure", PATCHED(8));
    expect(125, "bad is corrupt: its checksum", PATCHED(51));
}

TEST(refuses_every_cut_and_every_flipped_bit) {
    struct bytes bytes = stored();
    assert_true(is_accepted(bytes.data, bytes.size));
    for (size_t size = 0; size < bytes.size; size++) assert_false(is_accepted(bytes.data, size));
    for (size_t bit = 0; bit < 8 * bytes.size; bit++) {
        bytes.data[bit / 8] ^= 1 << bit % 8;
        assert_false(is_accepted(bytes.data, bytes.size));
        bytes.data[bit / 8] ^= 1 << bit % 8;
    }
}

TEST(checks_every_index) {
#define FIELD(type, record, field) \
    { type, offsetof(struct record, field) }
    static const struct {
        uint32_t type;
        size_t offset;
    } indexes[] = {
        FIELD(SECTION_PROCESS, snapshot_process, command),
        FIELD(SECTION_PROCESS, snapshot_process, argument_count),
        FIELD(SECTION_PROCESS, snapshot_process, warning),
        FIELD(SECTION_MODULES, snapshot_module, path),
        FIELD(SECTION_MODULES, snapshot_module, build_id),
        FIELD(SECTION_FRAMES, snapshot_frame, caller),
        FIELD(SECTION_FRAMES, snapshot_frame, module),
        FIELD(SECTION_SITES, snapshot_site, frame),
        FIELD(SECTION_PATHS, snapshot_path, site),
        FIELD(SECTION_PATHS, snapshot_path, first_step),
        FIELD(SECTION_PATHS, snapshot_path, step_count),
        FIELD(SECTION_PATHS, snapshot_path, module),
        FIELD(SECTION_PATHS, snapshot_path, frame),
        FIELD(SECTION_PATHS, snapshot_path, name),
        FIELD(SECTION_STEPS, snapshot_step, frame),
    };
    for (size_t i = 0; i < sizeof indexes / sizeof *indexes; i++) {
        struct bytes bytes = stored();
        memset((char *)(section_of(bytes, indexes[i].type) + 1) + indexes[i].offset, 0xff, 4);
        save(bytes);
        expect(125, "changed is corrupt: *out of range", "tenure report changed");
    }
}

TEST(refuses_a_loop_of_callers_and_an_oversized_section) {
    struct bytes bytes = stored();
    ((struct snapshot_frame *)(section_of(bytes, SECTION_FRAMES) + 1))[1].caller = 1;
    save(bytes);
    expect(125, "a frame's caller", "tenure report changed");
    section_of(bytes, SECTION_FRAMES)->count = UINT64_C(1) << 60;
    save(bytes);
    expect(125, "a section is larger than the file", "tenure report changed");
}

TEST(survives_any_one_word_being_wrong) {
    struct bytes bytes = stored();
    for (size_t at = sizeof(struct snapshot_header); at < bytes.size; at += sizeof(uint64_t)) {
        uint64_t *word = (void *)(bytes.data + at), original = *word;
        char name[32];
        *word = UINT64_MAX;
        seal(bytes);
        snprintf(name, sizeof name, "word-%zu", at);
        if (is_accepted(bytes.data, bytes.size)) assert_true(bytes_write_private(bytes, name));
        *word = original;
    }
    prepare(
        "for file in word-*; do tenure report $file --num-callers=2 --html=html --folded=folded "
        ">/dev/null || { echo $file; exit 1; }; done");
}

TEST(skips_what_a_later_release_may_add) {
    enum { EXTRA = 24 };
    struct bytes bytes = stored();
    bytes.data = realloc(bytes.data, bytes.size + EXTRA);
    struct snapshot_section *totals = section_of(bytes, SECTION_TOTALS);
    char *end = (char *)(totals + 1) + totals->record_bytes;
    memmove(end + EXTRA, end, (size_t)(bytes.data + bytes.size - end));
    memset(end, 0xff, EXTRA);
    totals->record_bytes += EXTRA;
    bytes.size += EXTRA;
    section_of(bytes, SECTION_MAP)->type = 1000;
    ((struct snapshot_process *)(section_of(bytes, SECTION_PROCESS) + 1))->cause = 1000;
    save(bytes);
    expect(0, "for an unknown reason*" TOTALS, "tenure report changed --html=html");
}

TEST(does_not_pass_missing_figures_for_a_clean_heap) {
    struct bytes bytes = stored();
    section_of(bytes, SECTION_TOTALS)->type = 1000;
    save(bytes);
    expect(125, "SUMMARY: the heap could not be examined", "tenure report changed");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_1_always_opens),
        cmocka_unit_test(says_what_is_wrong_with_a_file),
        cmocka_unit_test(refuses_every_cut_and_every_flipped_bit),
        cmocka_unit_test(checks_every_index),
        cmocka_unit_test(refuses_a_loop_of_callers_and_an_oversized_section),
        cmocka_unit_test(survives_any_one_word_being_wrong),
        cmocka_unit_test(skips_what_a_later_release_may_add),
        cmocka_unit_test(does_not_pass_missing_figures_for_a_clean_heap),
    };
    return cmocka_run_group_tests(tests, shell_enter, shell_leave);
}
