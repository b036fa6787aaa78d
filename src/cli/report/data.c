#include "cli/report/data.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cli/findings/keys.h"
#include "cli/findings/matching.h"
#include "cli/progress.h"
#include "cli/report/compaction.h"
#include "cli/report/formats.h"
#include "cli/report/history.h"
#include "cli/report/ledger.h"
#include "cli/report/misuse.h"
#include "cli/report/notes.h"
#include "cli/report/regressions.h"
#include "cli/report/words.h"
#include "cli/support.h"

json_t *data_amount(struct snapshot_amount amount) {
    return json_pack("{so so}", "bytes", data_number(amount.bytes), "blocks",
                     data_number(amount.blocks));
}

static json_t *kinds_json(const struct snapshot_amount kinds[]) {
    json_t *object = json_object();
    for (int kind = 0; kind < LEAK_KIND_COUNT; kind++)
        json_object_set_new(object, kind_keys[kind], data_amount(kinds[kind]));
    return object;
}

static json_t *generations_json(const struct snapshot_amount generations[]) {
    return json_pack("[o o o]", data_amount(generations[0]), data_amount(generations[1]),
                     data_amount(generations[2]));
}

static json_t *process_json(const struct snapshot *snapshot) {
    static const char *const causes[] = {"exit",    "_exit",   "signal",
                                         "inspect", "unknown", "memory_limit"};
    const struct snapshot_process *process = snapshot->process;
    json_t *command = json_array();
    for (size_t i = 0, at = process->command; i < process->argument_count; i++) {
        json_array_append_new(command, json_text(snapshot->strings + at));
        at += strlen(snapshot->strings + at) + 1;
    }
    return json_pack(
        "{so so so sb ss ss so so sf sf so so}", "command", command, "pid",
        data_number(process->pid), "parent_pid", data_number(process->parent_pid), "forked",
        snapshot_has(snapshot, SNAPSHOT_FORKED), "mode", words_mode(snapshot), "cause",
        process->cause <= CAUSE_NEAR_LIMIT ? causes[process->cause] : "unknown", "status",
        data_number(process->status), "threads", data_number(process->thread_count), "time",
        (double)process->time / 1e9, "run_seconds", (double)process->run_nanoseconds / 1e9,
        "examined_seconds",
        process->examined_nanoseconds ? json_real((double)process->examined_nanoseconds / 1e9)
                                      : json_null(),
        "sample_bytes", data_number(process->sample_bytes));
}

static json_t *frame_json(const struct frame *frame) {
    return json_pack("{so so so so ss sb}", "function", json_text(frame->function), "file",
                     json_text(frame->file), "line",
                     frame->line ? json_integer(frame->line) : json_null(), "module",
                     json_text(frame->module), "offset", words("0x%" PRIx64, frame->offset),
                     "inlined", frame->inlined);
}

json_t *data_stack(const struct findings *findings, uint32_t frame) {
    struct frames stack = stacks_shown(&findings->stacks, frame, findings->criteria->depth);
    json_t *frames = json_array();
    for (size_t i = 0; i < stack.count; i++)
        json_array_append_new(frames, frame_json(&stack.entries[i]));
    free(stack.entries);
    return frames;
}

json_t *data_site_identity(const struct findings *findings, const struct site *site) {
    return json_pack(
        "{ss ss so ss so}", "id", words_id(site->id), "key",
        words_id(key_of(&findings->stacks, site->sum.frame, findings->criteria->depth)), "name",
        json_text(words_headline(findings, site->sum.frame)), "allocator",
        allocator_name(site->sum.allocator), "stack", data_stack(findings, site->sum.frame));
}

json_t *data_path(const struct findings *findings, const struct snapshot_path *path) {
    if (!path) return json_null();
    json_t *steps = json_array();
    for (size_t i = 0; i < path->step_count; i++) {
        const struct snapshot_step *step = &findings->snapshot.steps[path->first_step + i];
        uint64_t id = stacks_hash(&findings->stacks, step->frame, findings->criteria->depth);
        json_array_append_new(steps, json_pack("{ss so so so so so}", "site", words_id(id), "name",
                                               json_text(words_headline(findings, step->frame)),
                                               "blocks", data_number(step->blocks), "bytes",
                                               data_number(step->bytes), "pointer_offset",
                                               data_number(step->pointer_offset), "omitted_blocks",
                                               data_number(step->omitted_blocks)));
    }
    return json_pack("{so so}", "root", json_text(words_root(findings, path)), "steps", steps);
}

static json_t *site_json(const struct findings *findings, const struct site *site) {
    const struct snapshot_site *sum = &site->sum;
    const uint64_t *ages = sum->generation_bytes;
    json_t *object = data_site_identity(findings, site);
    json_object_update_new(object, kinds_json(sum->kinds));
    for (int kind = 0; kind < LEAK_KIND_COUNT; kind++)
        if (!snapshot_has(&findings->snapshot, SNAPSHOT_HAS_LEAK_KINDS))
            json_object_set_new(object, kind_keys[kind], json_null());
    json_object_update_new(object, history_site_json(findings, sum));
    json_object_update_new(
        object,
        json_pack("{so s[o o o] so so so so}", "held_indirect_bytes",
                  data_number(sum->held_indirect_bytes), "generation_bytes", data_number(ages[0]),
                  data_number(ages[1]), data_number(ages[2]), "rounding_bytes",
                  data_number(sum->rounding_bytes), "pinned_bytes", data_number(sum->pinned_bytes),
                  "hidden", data_amount(sum->hidden), "path", data_path(findings, site->path)));
    return object;
}

static void stream_sites(const struct findings *findings, struct json_stream *stream) {
    static const unsigned measures[] = {KINDS_LEAKED,
                                        KINDS_LIVE,
                                        MEASURE_PINNED,
                                        MEASURE_HIDDEN,
                                        MEASURE_USAGE + USAGE_PEAK,
                                        MEASURE_USAGE + USAGE_ALLOCATED,
                                        MEASURE_USAGE + USAGE_TEMPORARY,
                                        MEASURE_USAGE + USAGE_MAPPED,
                                        MEASURE_USAGE + USAGE_RECLAIMED};
    bool *listed = zeroed(findings->site_count, sizeof *listed);
    for (size_t i = 0; i < sizeof measures / sizeof *measures; i++) {
        struct ranking ranking = findings_rank(findings, measures[i]);
        for (size_t rank = 0; rank < ranking.count; rank++) {
            const struct site *site = ranking.sites[rank];
            if (listed[site - findings->sites]) continue;
            listed[site - findings->sites] = true;
            progress_count("naming sites", stream->count, findings->site_count);
            size_t mark = words_mark();
            json_stream_add(stream, site_json(findings, site));
            words_release(mark);
        }
        free(ranking.sites);
    }
    free(listed);
}

json_t *data_ledger(const struct snapshot_ledger *ledger) {
    json_t *object = json_pack("{so}", "resident", data_number(ledger->resident));
    for (const struct ledger_part *part = ledger_parts; part < ledger_parts + LEDGER_PARTS; part++)
        json_object_set_new(object, part->key, data_number(ledger_bytes(ledger, part)));
    json_object_set_new(object, "untouched", data_number(ledger->untouched));
    json_object_set_new(object, "swapped", data_number(ledger->swapped));
    if (ledger_splits_not_heap(ledger))
        json_object_update_new(object,
                               json_pack("{so so so}", "mappings", data_number(ledger->mappings),
                                         "stacks", data_number(ledger->stacks), "code_and_data",
                                         data_number(ledger->code_and_data)));
    return object;
}

static json_t *classes_json(const struct snapshot *snapshot) {
    json_t *classes = json_array();
    for (size_t i = 0; i < snapshot->class_count; i++) {
        const struct snapshot_class *class = &snapshot->classes[i];
        json_array_append_new(classes, json_pack("{so so so so so so}", "slot_bytes",
                                                 data_number(class->slot_bytes), "arenas",
                                                 data_number(class->arenas), "slots",
                                                 data_number(class->slots), "resident_bytes",
                                                 data_number(class->resident_bytes), "pinned_bytes",
                                                 data_number(class->pinned_bytes), "generations",
                                                 generations_json(class->generations)));
    }
    return classes;
}

static json_t *large_heap_json(const struct snapshot_large_heap *large) {
    return json_pack("{so so so so so}", "resident_bytes", data_number(large->resident_bytes),
                     "generations", generations_json(large->generations), "holes",
                     data_amount(large->holes), "resident_hole_bytes",
                     data_number(large->resident_hole_bytes), "largest_free_bytes",
                     data_number(large->largest_free_bytes));
}

static json_t *compaction_json(const struct snapshot *snapshot) {
    const struct snapshot_compaction *compaction = snapshot->compaction;
    if (!snapshot->compaction_count) return json_null();
    json_t *pinned = json_object();
    for (size_t i = 0; i < PIN_REASONS; i++) {
        struct pin_reason pin = compaction_pin(compaction, i);
        json_object_set_new(pinned, pin.key, data_number(pin.bytes));
    }
    return json_pack("{so so so so so}", "merged_bytes", data_number(compaction->merged_bytes),
                     "merged_into_bytes", data_number(compaction->merged_into_bytes), "free_bytes",
                     data_number(compaction->free_bytes), "rss_bytes",
                     data_number(compaction->rss_bytes), "pinned_bytes", pinned);
}

static json_t *suppressions_json(const struct findings *findings) {
    const struct suppressions *suppressions = &findings->criteria->suppressions;
    json_t *array = json_array();
    for (size_t i = 0; i < suppressions->count; i++) {
        const struct suppression *suppression = &suppressions->entries[i];
        json_t *object =
            json_pack("{so so so so}", "name", json_text(suppression->name), "file",
                      json_text(suppression->file), "line", data_number(suppression->line),
                      "matches", data_number(findings->uses[i].matches));
        json_object_update_new(object, data_amount(findings->uses[i].amount));
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *check_json(const struct findings *findings) {
    const struct snapshot *snapshot = &findings->snapshot;
    const char *verdict = words_verdict(findings);
    if (!verdict) return json_null();
    return json_pack("{ss so so so}", "verdict", verdict, "checks",
                     data_number(snapshot->process->checks), "failed_checks",
                     data_number(snapshot->process->failed_checks), "hidden",
                     data_amount(snapshot->totals->hidden));
}

void data_note(const char *sentence, void *notes) {
    json_array_append_new(notes, json_text(sentence));
}

static json_t *figures_json(const struct findings *findings) {
    const struct snapshot *snapshot = &findings->snapshot;
    json_t *leaks = json_null();
    if (snapshot_has(snapshot, SNAPSHOT_HAS_LEAK_KINDS)) {
        leaks = kinds_json(snapshot->totals->kinds);
        json_object_set_new(leaks, "suppressed", data_amount(findings->suppressed));
    }
    json_t *figures = json_pack(
        "{so so so so so so so so so s[]}", "leaks", leaks, "in_use",
        data_amount(snapshot_in_use(snapshot)), "generations",
        generations_json(snapshot->totals->generations), "ledger", data_ledger(snapshot->ledger),
        "check_collect", check_json(findings), "suppressions", suppressions_json(findings),
        "size_classes", classes_json(snapshot), "large_heap", large_heap_json(snapshot->large_heap),
        "compaction", compaction_json(snapshot), "sites");
    static const char *const examined[] = {"generations", "ledger", "size_classes", "large_heap"};
    for (size_t i = 0; snapshot_is_of_tally(snapshot) && i < sizeof examined / sizeof *examined;
         i++)
        json_object_set_new(figures, examined[i], json_null());
    return figures;
}

static json_t *notes_json(const struct findings *findings) {
    json_t *notes = json_array();
    notes_on_figures(findings, data_note, notes);
    notes_on_names(findings, data_note, notes);
    return notes;
}

json_t *data_report(const struct findings *findings) {
    json_t *report = json_pack("{si so}", "version", REPORT_JSON_VERSION, "process",
                               process_json(&findings->snapshot));
    if (snapshot_has_figures(&findings->snapshot)) {
        json_object_update_new(report, history_json(findings));
        json_object_update_new(report, figures_json(findings));
    }
    json_object_set_new(report, "misuse", misuse_json(findings));
    json_object_set_new(report, "notes", notes_json(findings));
    progress_clear();
    return allocated(report);
}

void data_write(FILE *stream, const struct findings *findings, const struct settings *settings) {
    json_t *report = data_report(findings);
    json_object_set_new(report, "num_callers", data_number(findings->criteria->depth));
    json_object_set_new(report, "baseline", regressions_json(findings, settings));
    if (!snapshot_has(&findings->snapshot, SNAPSHOT_HAS_LEAK_KINDS))
        json_object_set_new(json_object_get(report, "ledger"), "leaked", json_null());
    if (json_object_del(report, "sites")) {
        json_print(report, stream);
        return;
    }
    /* Naming the sites may add to the notes. */
    json_object_del(report, "notes");
    struct json_stream sites = json_stream_begin(stream, report, "sites");
    stream_sites(findings, &sites);
    json_stream_end(&sites, json_pack("{so}", "notes", notes_json(findings)));
}
