/* tenure diff: what grew between two snapshots. */
#include <err.h>
#include <inttypes.h>
#include <stdlib.h>

#include "cli/audit/changes.h"
#include "cli/progress.h"
#include "cli/report/data.h"
#include "cli/report/formats.h"
#include "cli/report/ledger.h"
#include "cli/report/notes.h"
#include "cli/report/outputs.h"
#include "cli/report/pprof.h"
#include "cli/report/text.h"
#include "cli/report/words.h"
#include "cli/subcommands.h"
#include "cli/support.h"

struct request {
    struct settings settings;
    const char *paths[SIDES];
};

static error_t parse_argument(int key, char *argument, struct argp_state *state) {
    struct request *request = state->input;
    if (key == ARGP_KEY_INIT) state->child_inputs[0] = &request->settings;
    if (key == ARGP_KEY_END && state->arg_num < SIDES)
        argp_error(state, "two snapshots are needed");
    if (key != ARGP_KEY_ARG || state->arg_num >= SIDES) return ARGP_ERR_UNKNOWN;
    request->paths[state->arg_num] = argument;
    return 0;
}

static const char *signed_words(uint64_t difference, const char *(*describe)(uint64_t)) {
    if ((int64_t)difference < 0) return words("-%s", describe(-difference));
    return words("%s%s", difference ? "+" : "", describe(difference));
}

static void print_row(FILE *stream, const char *label, uint64_t old, uint64_t new) {
    fprintf(stream, "  %-16s %11s %11s %12s\n", label, words_size(old), words_size(new),
            signed_words(new - old, words_size));
}

static bool both_have_kinds(const struct diff *diff) {
    return snapshot_has(&diff->sides[OLD]->snapshot, SNAPSHOT_HAS_LEAK_KINDS) &&
           snapshot_has(&diff->sides[NEW]->snapshot, SNAPSHOT_HAS_LEAK_KINDS);
}

static void print_totals(FILE *stream, const struct diff *diff) {
    const struct snapshot *old = &diff->sides[OLD]->snapshot, *new = &diff->sides[NEW]->snapshot;
    fprintf(stream, "\n  %-16s %11s %11s %12s\n", "", "old", "new", "change");
    for (int kind = 0; kind < LEAK_KIND_COUNT && both_have_kinds(diff); kind++)
        print_row(stream, kind_phrases[kind], old->totals->kinds[kind].bytes,
                  new->totals->kinds[kind].bytes);
    print_row(stream, "resident", old->ledger->resident, new->ledger->resident);
    for (const struct ledger_part *part = ledger_parts; part < ledger_parts + LEDGER_PARTS; part++)
        if (ledger_knows(old, part) && ledger_knows(new, part))
            print_row(stream, words("  %s", part->label), ledger_bytes(old->ledger, part),
                      ledger_bytes(new->ledger, part));
}

static const char *growth_words(struct snapshot_amount all) {
    return words("%s bytes in %s blocks", signed_words(all.bytes, words_number),
                 signed_words(all.blocks, words_number));
}

static void print_change(FILE *stream, const struct change *change) {
    const struct site *site = change->site;
    size_t mark = words_mark();
    fprintf(stream, "\n  %s from %s [site %s]\n", growth_words(growth_of(change, KINDS_ALL)),
            words_headline(change->owner, site->sum.frame), words_id(site->id));
    for (int kind = 0; kind < LEAK_KIND_COUNT; kind++) {
        uint64_t bytes = growth_of(change, 1U << kind).bytes;
        if (bytes)
            fprintf(stream, "    %s: %s, to %s\n", kind_phrases[kind],
                    signed_words(bytes, words_size),
                    words_size(change->sums[NEW].kinds[kind].bytes));
    }
    text_stack(stream, change->owner, &site->sum);
    if (site->path && change->sums[NEW].kinds[LEAK_REACHABLE].blocks)
        text_path(stream, change->owner, site->path);
    words_release(mark);
}

static void print_changes(FILE *stream, const struct diff *diff, const struct settings *settings) {
    size_t grown = 0;
    while (grown < diff->count && (int64_t)growth_of(&diff->changes[grown], KINDS_ALL).bytes >= 0)
        grown++;
    size_t shrunk = diff->count - grown;
    if (grown) fprintf(stream, "\nGrew, or changed kind: %s\n", words_count(grown, "site"));
    for (size_t i = 0; i < grown && i < settings->top_leaks; i++)
        print_change(stream, &diff->changes[i]);
    if (shrunk) fprintf(stream, "\nShrank: %s\n", words_count(shrunk, "site"));
    for (size_t i = 0; i < shrunk && i < settings->top_others; i++)
        print_change(stream, &diff->changes[diff->count - 1 - i]);
    if (grown > settings->top_leaks || shrunk > settings->top_others)
        fputs("\n  --top=0 shows all sites.\n", stream);
}

static void take_notes(const struct diff *diff, note_taker *take, void *context) {
    const struct snapshot *old = &diff->sides[OLD]->snapshot, *new = &diff->sides[NEW]->snapshot;
    if (old->process->mode != new->process->mode)
        take("The snapshots are from different modes, which count bytes differently.", context);
    if (old->process->time > new->process->time)
        take("The first snapshot is the later one.", context);
    if (diff_find_rebuilt(diff))
        take(words("%s is from two builds, so sites are matched by the functions on their stacks.",
                   words_printable(diff_find_rebuilt(diff))),
             context);
    notes_on_names(diff->sides[OLD], take, context);
    notes_on_figures(diff->sides[NEW], take, context);
    notes_on_names(diff->sides[NEW], take, context);
}

static void print_diff(FILE *stream, const struct diff *diff, const struct settings *settings) {
    words_shorten_names(!settings->criteria.is_verbose);
    for (int side = OLD; side < SIDES; side++) {
        const struct snapshot *snapshot = &diff->sides[side]->snapshot;
        fprintf(stream, "%s: process %" PRIu32 " after %.2f s: %s\n", side == OLD ? "old" : "new",
                snapshot->process->pid, (double)snapshot->process->run_nanoseconds / 1e9,
                words_command(snapshot));
    }
    print_totals(stream, diff);
    print_changes(stream, diff, settings);
    fputc('\n', stream);
    take_notes(diff, text_note, stream);
    const struct snapshot_amount *old = diff->sides[OLD]->snapshot.totals->kinds;
    const struct snapshot_amount *new = diff->sides[NEW]->snapshot.totals->kinds;
    fprintf(stream, "SUMMARY: %s", growth_words(growth(old, new, KINDS_ALL)));
    if (both_have_kinds(diff))
        fprintf(stream, "; %s lost", growth_words(growth(old, new, KINDS_LEAKED)));
    fputc('\n', stream);
    words_shorten_names(false);
}

static json_t *growth_json(const struct snapshot_amount old[], const struct snapshot_amount new[],
                           bool by_kind) {
    json_t *object = data_amount(growth(old, new, KINDS_ALL));
    for (int kind = 0; by_kind && kind < LEAK_KIND_COUNT; kind++)
        json_object_set_new(object, kind_keys[kind], data_amount(growth(old, new, 1U << kind)));
    return object;
}

static void write_json(FILE *stream, const struct diff *diff, const struct settings *settings) {
    (void)settings;
    const struct findings *old = diff->sides[OLD], *new = diff->sides[NEW];
    struct json_stream sites = json_stream_begin(
        stream,
        json_pack("{si so so so}", "version", REPORT_JSON_VERSION, "old", data_report(old), "new",
                  data_report(new), "growth",
                  growth_json(old->snapshot.totals->kinds, new->snapshot.totals->kinds,
                              both_have_kinds(diff))),
        "sites");
    for (size_t i = 0; i < diff->count; i++) {
        const struct change *change = &diff->changes[i];
        progress_count("naming sites", i, diff->count);
        size_t mark = words_mark();
        json_t *site = data_site_identity(change->owner, change->site);
        words_release(mark);
        json_object_set_new(site, "growth",
                            growth_json(change->sums[OLD].kinds, change->sums[NEW].kinds, true));
        json_stream_add(&sites, site);
    }
    progress_clear();
    json_t *notes = json_array();
    take_notes(diff, data_note, notes);
    json_stream_end(&sites, json_pack("{so}", "notes", notes));
}

static const struct change *pair_at(const struct diff *diff, size_t index) {
    return index < diff->count ? &diff->changes[index] : &diff->steady[index - diff->count];
}

/* With two figures on a line, flame graph tools colour each frame by its change. */
static void write_folded(FILE *stream, const struct diff *diff, const struct settings *settings) {
    for (size_t i = 0; i < diff->count + diff->steady_count; i++) {
        const struct change *pair = pair_at(diff, i);
        uint64_t old = site_measure(&pair->sums[OLD], settings->folded_measure);
        uint64_t new = site_measure(&pair->sums[NEW], settings->folded_measure);
        if (!old && !new) continue;
        folded_stack(stream, pair->owner, pair->site->sum.frame, settings->criteria.depth);
        fprintf(stream, " %" PRIu64 " %" PRIu64 "\n", old, new);
    }
}

static void write_pprof(FILE *stream, const struct diff *diff, const struct settings *settings) {
    struct pprof *pprof = pprof_begin(stream, &diff->sides[NEW]->snapshot);
    for (size_t i = 0; i < diff->count + diff->steady_count; i++) {
        const struct change *pair = pair_at(diff, i);
        pprof_add(pprof, &pair->owner->stacks, pair->site->sum.frame, settings->criteria.depth,
                  &pair->sums[NEW], &pair->sums[OLD]);
    }
    pprof_end(pprof);
}

static void write_outputs(const struct diff *diff, const struct settings *settings, bool streams) {
    static void (*const writers[OUTPUT_COUNT])(FILE *, const struct diff *,
                                               const struct settings *) = {
        [OUTPUT_JSON] = write_json, [OUTPUT_FOLDED] = write_folded, [OUTPUT_PPROF] = write_pprof};
    for (int output = 0; output < OUTPUT_COUNT; output++) {
        const char *path = settings->paths[output];
        if (!path || !writers[output] || outputs_is_stream(path) != streams) continue;
        FILE *stream = output_open(path);
        writers[output](stream, diff, settings);
        if (stream != stdout) output_close(stream, path);
    }
}

int diff_main(int argc, char **argv) {
    const struct argp parser = {
        .parser = parse_argument,
        .args_doc = "OLD NEW",
        .doc = "Rank allocation sites by their growth between two snapshots.",
        .children = (const struct argp_child[]){{.argp = &settings_site_parser}, {0}},
    };
    static struct request request;
    if (argp_parse(&parser, argc, argv, 0, NULL, &request)) return EXIT_TROUBLE;
    const struct settings *settings = &request.settings;
    outputs_check(settings);

    static struct diff diff;
    for (int side = OLD; side < SIDES; side++) {
        diff.sides[side] = findings_read(request.paths[side], &settings->criteria);
        if (!snapshot_has_figures(&diff.sides[side]->snapshot))
            errx(EXIT_TROUBLE, "%s has no figures; 'tenure report' says why", request.paths[side]);
    }
    diff_find_changes(&diff);
    write_outputs(&diff, settings, false);
    if (!outputs_use_stdout(settings)) print_diff(stdout, &diff, settings);
    write_outputs(&diff, settings, true);
    output_close(stdout, "standard output");
    if (settings->error_status && settings->error_kinds != KINDS_ALL && !both_have_kinds(&diff))
        errx(EXIT_TROUBLE,
             "manual mode finds no leaks; --errors-for-leak-kinds=all judges all growth");
    return diff_has_grown(&diff, settings->error_kinds) ? settings->error_status : EXIT_SUCCESS;
}
