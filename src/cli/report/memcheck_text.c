/* The text in valgrind's form, which test runners parse. */
#include <inttypes.h>
#include <stdlib.h>

#include "cli/findings/matching.h"
#include "cli/findings/wrappers.h"
#include "cli/report/formats.h"
#include "cli/report/misuse.h"
#include "cli/report/notes.h"
#include "cli/report/text.h"
#include "cli/report/words.h"
#include "cli/support.h"

struct log {
    FILE *stream;
    const struct findings *findings;
    const struct settings *settings;
    const char *prefix;
};

static void print_line(const char *text, void *argument) {
    const struct log *log = argument;
    fprintf(log->stream, "%s %s\n", log->prefix, text);
}

static void print_stack(struct log *log, const char *heading, const char *callee, uint32_t frame) {
    struct frames stack =
        stacks_shown(&log->findings->stacks, frame, log->findings->criteria->depth);
    print_line(heading, log);
    print_line(words("   at 0x0: %s", callee), log);
    for (size_t i = 0; i < stack.count; i++)
        print_line(words("   by 0x%" PRIX64 ": %s", stack.entries[i].offset,
                         words_frame(&stack.entries[i])),
                   log);
    free(stack.entries);
}

static void print_misuse(struct log *log, const struct snapshot_misuse *misuse) {
    print_stack(log, "Invalid free() / delete / delete[] / realloc()",
                misuse->is_realloc ? "realloc" : "free", misuse->frame);
    print_line(words(" The %s", misuse_words(misuse)), log);
    if (misuse->free_frame) print_stack(log, " Block was free'd at", "free", misuse->free_frame);
    if (misuse->allocation_frame)
        print_stack(log, " Block was alloc'd at", allocator_name(misuse->allocator),
                    misuse->allocation_frame);
}

/* valgrind has the runtime libraries free what they hold, such as the buffer of stdout. */
static bool is_runtimes_own(const struct snapshot *snapshot, const struct snapshot_site *site) {
    uint32_t path = snapshot->modules[snapshot->frames[site->frame].module].path;
    return !site->frame || wrappers_include_module(snapshot->strings + path);
}

static void print_record(struct log *log, const struct snapshot_site *site, enum leak_kind kind,
                         size_t number, size_t count) {
    struct snapshot_amount amount = site->kinds[kind];
    uint64_t held = kind == LEAK_DEFINITE ? site->held_indirect_bytes : 0;
    const char *parts =
        held ? words(" (%s direct, %s indirect)", words_number(amount.bytes), words_number(held))
             : "";
    print_stack(log,
                words("%s%s bytes in %s blocks are %s in loss record %zu of %zu",
                      words_number(amount.bytes + held), parts, words_number(amount.blocks),
                      kind_phrases[kind], number, count),
                allocator_name(site->allocator), site->frame);
    print_line("", log);
    if (settings_prints_suppressions(log->settings))
        text_suppression(log->stream, log->findings, log->settings, site, kind);
}

static void print_records(struct log *log) {
    const struct findings *findings = log->findings;
    struct record {
        const struct snapshot_site *site;
        enum leak_kind kind;
    } *records = NULL;
    size_t count = 0;
    for (enum leak_kind kind = 0; kind < LEAK_KIND_COUNT; kind++) {
        if (!(log->settings->shown_kinds >> kind & 1)) continue;
        struct ranking ranking = findings_rank(findings, 1U << kind);
        for (size_t i = 0; i < ranking.count; i++)
            if (kind != LEAK_REACHABLE ||
                !is_runtimes_own(&findings->snapshot, &ranking.sites[i]->sum))
                APPEND(records, count, (struct record){&ranking.sites[i]->sum, kind});
        free(ranking.sites);
    }
    for (size_t i = 0; i < count; i++) {
        size_t mark = words_mark();
        print_record(log, records[i].site, records[i].kind, i + 1, count);
        words_release(mark);
    }
    free(records);
}

/* CTest counts only the lines that it knows, and may have been told to ignore the status. */
static void print_unexamined(struct log *log) {
    struct snapshot_amount amount = snapshot_in_use(&log->findings->snapshot);
    print_line(words("%s bytes in %s blocks are possibly lost in loss record 1 of 1",
                     words_number(amount.bytes), words_number(amount.blocks)),
               log);
    print_line("   That is all that is known to be in use: no leak check was made at the end.",
               log);
    print_line("", log);
}

void memcheck_write(FILE *stream, const struct findings *findings,
                    const struct settings *settings) {
    const struct snapshot *snapshot = &findings->snapshot;
    struct log log = {stream, findings, settings, words("==%" PRIu32 "==", snapshot->process->pid)};
    bool has_fault = settings_find_fault(settings, findings);
    print_line("tenure-memcheck " MEMCHECK_SCOPE, &log);
    print_line(words("Command: %s", words_command(snapshot)), &log);
    notes_on_figures(findings, print_line, &log);
    print_line("", &log);
    if (snapshot->misuse_count) {
        print_misuse(&log, snapshot->misuse);
        return;
    }
    bool has_kinds = snapshot_has(snapshot, SNAPSHOT_HAS_LEAK_KINDS);
    if (!has_kinds || snapshot_lacks_last_kinds(snapshot)) print_unexamined(&log);
    if (!has_kinds) return;
    /* A runner counts each record, so a run that the baseline excuses has none. */
    if (!settings->totals_only && (has_fault || !settings->baseline.report_count))
        print_records(&log);
    notes_on_names(findings, print_line, &log);
    if (settings->quiet) return;
    print_line(words("LEAK SUMMARY%s:", words_when_examined(snapshot)), &log);
    for (int kind = 0; kind <= LEAK_KIND_COUNT; kind++) {
        bool is_kind = kind < LEAK_KIND_COUNT;
        struct snapshot_amount amount =
            is_kind ? snapshot->totals->kinds[kind] : findings->suppressed;
        print_line(words("%18s: %s bytes in %s blocks", is_kind ? kind_phrases[kind] : "suppressed",
                         words_number(amount.bytes), words_number(amount.blocks)),
                   &log);
    }
}
