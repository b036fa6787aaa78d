/* tenure stats: the figures of a running process, for a person, a script or Prometheus. */
#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/json.h"
#include "cli/live/ask.h"
#include "cli/report/words.h"
#include "cli/subcommands.h"
#include "cli/support.h"

enum { KEY_JSON = 0x200, KEY_PROMETHEUS, GENERATIONS = 3 };

/* A metric whose name ends in _total is a counter. */
static const struct figure {
    const char *name, *metric, *help;
} figures[] = {
    {"reserved_bytes", "reserved_bytes", "Address space mapped for blocks."},
    {"committed_bytes", "committed_bytes", "The part of it that may be resident."},
    {"live_bytes", "live_bytes", "In blocks that were neither freed nor reclaimed."},
    {"peak_resident_bytes", "peak_resident_bytes", "The most that the process has had resident."},
    {"reclaimed_bytes", "reclaimed_bytes_total", "Reclaimed by collections."},
    {"collections", "collections_total", "Collections, by the oldest generation collected."},
    {"skipped_collections", "skipped_collections_total", "Collections that were given up."},
    {"pause_nanoseconds", "pause_seconds_total", "Time spent in the pauses of collections."},
    {"longest_pause_nanoseconds", "longest_pause_seconds", "The longest of those pauses."},
    {"merged_bytes", "merged_bytes", "Pages that share memory."},
    {"merged_into_bytes", "merged_into_bytes", "The memory that they share."},
    {"pinned_large_bytes", "pinned_large_bytes", "Not merged: the large object heap."},
    {"pinned_stack_bytes", "pinned_stack_bytes", "Not merged: blocks in use as stacks."},
    {"pinned_protected_bytes", "pinned_protected_bytes", "Not merged: locked or protected."},
    {"pinned_io_bytes", "pinned_io_bytes", "Not merged: the kernel may hold pages for I/O."},
    {"pinned_limit_bytes", "pinned_limit_bytes",
     "Not merged: not worth a mapping each, or at half of vm.max_map_count."},
    {"moved_objects", "moved_objects_total", "Objects that collections moved."},
    {"moved_bytes", "moved_bytes_total", "The size of those objects."},
    {"pinned_objects", "pinned_objects", "Objects that the latest full collection left in place."},
};

#define EACH_FIGURE                             \
    for (const struct figure *figure = figures; \
         figure < figures + sizeof figures / sizeof *figures; figure++)

struct request {
    struct target target;
    int format;
};

// NOLINTNEXTLINE(readability-non-const-parameter): argp fixes the signature.
static error_t parse_argument(int key, char *argument, struct argp_state *state) {
    (void)argument;
    struct request *request = state->input;
    if (key == ARGP_KEY_INIT) state->child_inputs[0] = &request->target;
    if (key != KEY_JSON && key != KEY_PROMETHEUS) return ARGP_ERR_UNKNOWN;
    if (request->format && request->format != key)
        argp_error(state, "--json and --prometheus exclude each other");
    request->format = key;
    return 0;
}

static json_t *number_in(const char *lines, const char *name) {
    return json_integer((json_int_t)target_field(lines, words("\n%s=", name), 10));
}

static json_t *text_in(const char *lines, const char *name) {
    const char *label = words("\n%s=", name), *text = strstr(lines, label);
    if (text) text += strlen(label);
    return json_text(text ? words("%.*s", (int)strcspn(text, "\n"), text) : NULL);
}

/* The main thread's own status has no memory in it once that has exited. */
static uint64_t peak_resident_bytes(pid_t pid) {
    uint64_t peak = 0;
    glob_t paths = {0};
    glob(words("/proc/%d/task/*", pid), GLOB_NOSORT, NULL, &paths);
    for (size_t i = 0; i < paths.gl_pathc && !peak; i++) {
        char *status = target_read(pid, words("task%s/status", strrchr(paths.gl_pathv[i], '/')));
        peak = target_field(status, "\nVmHWM:", 10) * 1024;
        free(status);
    }
    globfree(&paths);
    return peak;
}

static json_t *gather(const struct target *target) {
    char *answer = ask(target, REQUEST_STATISTICS).data;
    char *lines = formatted("\npeak_resident_bytes=%" PRIu64 "\n%s",
                            peak_resident_bytes(target->pid), answer);
    json_t *all = json_pack("{si}", "pid", target->pid);
    EACH_FIGURE json_object_set_new(all, figure->name, number_in(lines, figure->name));
    json_t *collections = json_array();
    for (int generation = 0; generation < GENERATIONS; generation++)
        json_array_append_new(collections, number_in(lines, words("collections_%d", generation)));
    json_object_set_new(all, "collections", collections);

    json_t *why = text_in(lines, "not_reclaiming");
    json_object_set_new(all, "reclaiming", json_boolean(json_is_null(why)));
    json_object_set_new(all, "why_not_reclaiming", why);
    json_object_set_new(all, "why_pauses_are_long", text_in(lines, "long_pauses"));
    free(lines);
    free(answer);
    return all;
}

static const char *why_not_reclaiming(const json_t *all) {
    return json_string_value(json_object_get(all, "why_not_reclaiming"));
}

static void print_text(const json_t *all) {
    EACH_FIGURE {
        const json_t *value = json_object_get(all, figure->name);
        printf("%-26s", figure->name);
        if (json_is_integer(value)) printf(" %lld", json_integer_value(value));
        for (size_t i = 0; i < json_array_size(value); i++)
            printf(" %lld", json_integer_value(json_array_get(value, i)));
        putchar('\n');
    }
    const char *why = why_not_reclaiming(all);
    printf("%-26s %s%s\n", "reclaiming", why ? "no: " : "yes", why ? words_printable(why) : "");
    if ((why = json_string_value(json_object_get(all, "why_pauses_are_long"))))
        printf("%-26s %s\n", "pauses are long", words_printable(why));
}

static void print_heading(const char *metric, const char *help) {
    printf("# HELP tenure_%s %s\n# TYPE tenure_%s %s\n", metric, help, metric,
           strstr(metric, "_total") ? "counter" : "gauge");
}

static void print_label_value(const char *text) {
    for (; *text; text++) printf(*text == '"' || *text == '\\' ? "\\%c" : "%c", *text);
}

static void print_metrics(const json_t *all) {
    EACH_FIGURE {
        const json_t *value = json_object_get(all, figure->name);
        print_heading(figure->metric, figure->help);
        if (strstr(figure->metric, "_seconds"))
            printf("tenure_%s %.9f\n", figure->metric, json_number_value(value) / 1e9);
        else if (json_is_integer(value))
            printf("tenure_%s %lld\n", figure->metric, json_integer_value(value));
        for (size_t i = 0; i < json_array_size(value); i++)
            printf("tenure_%s{generation=\"%zu\"} %lld\n", figure->metric, i,
                   json_integer_value(json_array_get(value, i)));
    }
    print_heading("long_pauses", "Whether the latest long marking had to stay in the pause.");
    printf("tenure_long_pauses %d\n", json_is_string(json_object_get(all, "why_pauses_are_long")));
    const char *why = why_not_reclaiming(all);
    print_heading("reclaiming", "Whether unreachable blocks are being reclaimed.");
    printf("tenure_reclaiming %d\n", !why);
    if (!why) return;
    print_heading("not_reclaiming_info", "Why they are not.");
    printf("tenure_not_reclaiming_info{reason=\"");
    print_label_value(why);
    puts("\"} 1");
}

int stats_main(int argc, char **argv) {
    static const struct argp_option flags[] = {
        {"json", KEY_JSON, .doc = "print one JSON object"},
        {"prometheus", KEY_PROMETHEUS, .doc = "print metrics in Prometheus's text format"},
        {0},
    };
    const struct argp parser = {
        .options = flags,
        .parser = parse_argument,
        .args_doc = "PID",
        .doc = "Print the figures of a running process, without stopping its threads.",
        .children = (const struct argp_child[]){{.argp = &target_parser}, {0}},
    };
    struct request request = {0};
    if (argp_parse(&parser, argc, argv, 0, NULL, &request)) return EXIT_TROUBLE;
    json_t *all = gather(&request.target);
    if (request.format == KEY_JSON)
        json_print(json_incref(all), stdout);
    else
        (request.format ? print_metrics : print_text)(all);
    json_decref(all);
    output_close(stdout, "standard output");
    return EXIT_SUCCESS;
}
