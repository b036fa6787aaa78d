#include "cli/report/outputs.h"

#include <err.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "cli/findings/keys.h"
#include "cli/progress.h"
#include "cli/report/formats.h"
#include "cli/report/words.h"
#include "cli/support.h"

/* A script starts many small helpers, whose full reports would bury the one that matters. */
enum { SMALL_HEAP_BYTES = 1 << 20, SMALL_PEAK_BYTES = 16 << 20 };

static bool is_stdout(const char *path) { return path && strcmp(path, "-") == 0; }

bool outputs_is_stream(const char *path) {
    struct stat status;
    return !path || is_stdout(path) || (lstat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

bool outputs_use_stdout(const struct settings *settings) {
    for (int output = 0; output < OUTPUT_COUNT; output++)
        if (is_stdout(settings->paths[output])) return true;
    return false;
}

void outputs_check(const struct settings *settings) {
    if (is_stdout(settings->paths[OUTPUT_SNAPSHOT]))
        errx(EXIT_TROUBLE, "--snapshot needs the name of a file");
    for (int output = 0; output < OUTPUT_COUNT; output++) output_check(settings->paths[output]);
}

static const char *path_for(const char *pattern, uint32_t pid, enum process_role role) {
    const char *mark = strstr(pattern, "%p");
    if (mark)
        return words("%.*s%" PRIu32 "%s", (int)(mark - pattern), pattern, pid,
                     path_for(mark + 2, pid, THE_PROCESS));
    return role == A_CHILD && !outputs_is_stream(pattern) ? words("%s.%" PRIu32, pattern, pid)
                                                          : pattern;
}

static void finish(struct outputs *outputs, FILE *stream, const char *path) {
    if (stream != stdout) {
        output_close(stream, path);
    } else if ((fflush(stdout) || ferror(stdout)) && !outputs->lost_stdout) {
        warn("cannot write standard output");
        outputs->lost_stdout = true;
    }
}

static bool is_unremarkable(const struct findings *findings, const struct settings *settings) {
    const struct snapshot *snapshot = &findings->snapshot;
    return !snapshot->process->warning && snapshot->process->cause != CAUSE_SIGNAL &&
           !snapshot_lacks_last_kinds(snapshot) && !settings_find_fault(settings, findings) &&
           !findings_total(findings, settings->shown_kinds).blocks &&
           snapshot->ledger->live + snapshot->ledger->pinned < SMALL_HEAP_BYTES &&
           snapshot->history->usage[USAGE_PEAK].bytes < SMALL_PEAK_BYTES;
}

static void write_text(struct outputs *outputs, const struct findings *findings,
                       enum process_role role) {
    const struct settings *settings = outputs->settings;
    const char *pattern = settings->paths[OUTPUT_TEXT];
    bool is_shared = !pattern || !strstr(pattern, "%p"), follows = is_shared && outputs->texts > 0;
    bool is_wanted = !settings->quiet || settings_find_fault(settings, findings) ||
                     findings->snapshot.process->warning ||
                     ((role == THE_PROCESS || settings_is_gate(settings)) &&
                      snapshot_lacks_last_kinds(&findings->snapshot)) ||
                     (settings->imitates_memcheck && pattern);
    if (!pattern && (!outputs->console || !is_wanted)) return;

    /* Whole, so that neither the progress line nor another process's output gets into it. */
    struct bytes text;
    FILE *buffer = allocated(open_memstream(&text.data, &text.size));
    if (is_wanted && follows) fputc('\n', buffer);
    if (is_wanted && settings->imitates_memcheck)
        memcheck_write(buffer, findings, settings);
    else if (is_wanted && is_shared && role == A_CHILD && is_unremarkable(findings, settings))
        text_write_brief(buffer, findings);
    else if (is_wanted)
        text_write(buffer, findings, settings);
    output_close(buffer, "the report");
    progress_clear();

    const char *path =
        pattern ? path_for(pattern, findings->snapshot.process->pid, THE_PROCESS) : NULL;
    FILE *stream = !path             ? outputs->console
                   : is_stdout(path) ? stdout
                                     : fopen(path, follows ? "ae" : "we");
    if (!stream) err(EXIT_TROUBLE, "cannot write %s", path);
    fwrite(text.data, 1, text.size, stream);
    /* A command may well be run with standard error closed, and still keeps its status. */
    if (stream != stderr) finish(outputs, stream, path);
    outputs->texts += is_wanted;
    free(text.data);
}

static void write_suppressions(struct outputs *outputs, const struct findings *findings) {
    const struct settings *settings = outputs->settings;
    const char *path = settings->paths[OUTPUT_SUPPRESSIONS];
    FILE *stream = is_stdout(path) ? stdout : fopen(path, outputs->generated ? "ae" : "we");
    if (!stream) err(EXIT_TROUBLE, "cannot write %s", path);
    suppressions_generate_all(stream, findings, settings->shown_kinds | settings->error_kinds,
                              settings->generated ?: GENERATE_VALGRIND, &outputs->generated);
    finish(outputs, stream, path);
}

static void write_output(struct outputs *outputs, const struct findings *findings,
                         struct bytes snapshot, int output, enum process_role role) {
    static void (*const writers[OUTPUT_COUNT])(
        FILE *, const struct findings *, const struct settings *) = {[OUTPUT_JSON] = data_write,
                                                                     [OUTPUT_HTML] = html_write,
                                                                     [OUTPUT_FOLDED] = folded_write,
                                                                     [OUTPUT_PPROF] = pprof_write};
    const struct settings *settings = outputs->settings;
    if (output == OUTPUT_TEXT) write_text(outputs, findings, role);
    progress_clear();
    if (output == OUTPUT_TEXT || !settings->paths[output]) return;
    const char *path = path_for(settings->paths[output], findings->snapshot.process->pid, role);
    if (output == OUTPUT_SUPPRESSIONS) {
        write_suppressions(outputs, findings);
    } else if (output == OUTPUT_SNAPSHOT) {
        struct bytes kept =
            keys_add_to_snapshot(&findings->stacks, snapshot, settings->criteria.depth);
        if (!bytes_write_private(kept, path)) err(EXIT_TROUBLE, "cannot write %s", path);
        free(kept.data);
    } else {
        FILE *stream = output_open(path);
        writers[output](stream, findings, settings);
        progress_clear();
        finish(outputs, stream, path);
    }
}

bool outputs_write(struct outputs *outputs, struct bytes snapshot, const char *name,
                   enum process_role role) {
    const struct settings *settings = outputs->settings;
    progress_show("tenure: preparing the report");
    struct findings *findings = findings_from(snapshot, name, &settings->criteria);
    outputs->lacked_figures |= !findings || !snapshot_has_figures(&findings->snapshot);
    if (!findings) return false;
    size_t mark = words_mark();
    outputs->found_fault |= settings_find_fault(settings, findings);
    outputs->lacked_kinds |= snapshot_lacks_last_kinds(&findings->snapshot);
    for (int streams = false; streams <= true; streams++)
        for (int output = 0; output < OUTPUT_COUNT; output++)
            if (outputs_is_stream(settings->paths[output]) == streams)
                write_output(outputs, findings, snapshot, output, role);
    words_release(mark);
    findings_free(findings);
    return true;
}

int outputs_report_one(const struct settings *settings, struct bytes snapshot, const char *name) {
    struct outputs outputs = {settings, .console = outputs_use_stdout(settings) ? NULL : stdout};
    outputs_write(&outputs, snapshot, name, THE_PROCESS);
    tdestroy(outputs.generated, free);
    if (outputs.lost_stdout || outputs.lacked_figures ||
        (outputs.lacked_kinds && settings->error_status))
        return EXIT_TROUBLE;
    return outputs.found_fault ? settings->error_status : EXIT_SUCCESS;
}
