#include "cli/findings/baseline.h"

#include <err.h>

#include <jansson.h>
#include <stdlib.h>

#include "cli/findings/keys.h"
#include "cli/findings/kinds.h"
#include "cli/support.h"

/* A report can be far bigger than memory once it is parsed, so Jansson gets one value at a time. */
struct reader {
    FILE *file;
    const char *path;
};

static _Noreturn void refuse(const struct reader *reader, const char *why) {
    if (ferror(reader->file)) err(EXIT_TROUBLE, "cannot read %s", reader->path);
    errx(EXIT_TROUBLE, "%s is no baseline: %s", reader->path, why);
}

static int peek(const struct reader *reader) {
    int letter;
    do letter = getc(reader->file);
    while (letter > 0 && strchr(" \t\r\n\xef\xbb\xbf", letter));
    return ungetc(letter, reader->file);
}

static bool take(const struct reader *reader, int letter) {
    return peek(reader) == letter && getc(reader->file) == letter;
}

static void need(const struct reader *reader, int letter) {
    if (!take(reader, letter))
        refuse(reader, feof(reader->file) ? "it ends too soon" : "it is not a report from --json");
}

static json_t *read_value(const struct reader *reader) {
    json_error_t error;
    char word[32];
    /* Jansson would take the letter after a number or a word, and not give it back. */
    json_t *value =
        peek(reader) != EOF && fscanf(reader->file, "%31[-+.0-9a-zE]", word) == 1
            ? json_loads(word, JSON_DECODE_ANY, &error)
            : json_loadf(reader->file, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &error);
    if (!value) refuse(reader, error.text);
    return value;
}

static struct known_site read_amounts(const struct reader *reader, json_t *object) {
    struct known_site site = {0};
    for (int kind = 0; kind < LEAK_KIND_COUNT; kind++) {
        json_int_t bytes, blocks;
        if (json_unpack(object, "{s{sI sI}}", kind_keys[kind], "bytes", &bytes, "blocks",
                        &blocks) ||
            bytes < 0 || blocks < 0)
            refuse(reader, "it has no amounts of leaks");
        site.kinds[kind] = (struct snapshot_amount){(uint64_t)bytes, (uint64_t)blocks};
    }
    return site;
}

static void read_sites(const struct reader *reader, struct baseline *report) {
    need(reader, '[');
    if (take(reader, ']')) return;
    do {
        json_t *object = read_value(reader);
        struct known_site site = read_amounts(reader, object);
        const char *key = json_string_value(json_object_get(object, "key"));
        if (!key || strlen(key) != KEY_DIGITS || key[strspn(key, "0123456789abcdef")])
            refuse(reader, "a site has no key");
        site.key = strtoull(key, NULL, 16) << (64 - 4 * KEY_DIGITS);
        APPEND(report->sites, report->site_count, site);
        json_decref(object);
    } while (take(reader, ','));
    need(reader, ']');
}

static int by_key(const void *first, const void *second) {
    return ORDER(((const struct known_site *)first)->key, ((const struct known_site *)second)->key);
}

static void keep_most(struct snapshot_amount *most, struct snapshot_amount amount) {
    if (amount.bytes > most->bytes) most->bytes = amount.bytes;
    if (amount.blocks > most->blocks) most->blocks = amount.blocks;
}

static void merge_keys(struct baseline *baseline,
                       void (*combine)(struct snapshot_amount *, struct snapshot_amount)) {
    struct known_site *sites = baseline->sites;
    size_t count = 0;
    if (sites) qsort(sites, baseline->site_count, sizeof *sites, by_key);
    for (size_t i = 0; sites && i < baseline->site_count; i++) {
        if (!count || sites[count - 1].key != sites[i].key) {
            sites[count++] = sites[i];
            continue;
        }
        for (int kind = 0; kind < LEAK_KIND_COUNT; kind++)
            combine(&sites[count - 1].kinds[kind], sites[i].kinds[kind]);
    }
    baseline->site_count = count;
}

static struct baseline read_report(const struct reader *reader) {
    struct baseline report = {0};
    json_t *members = allocated(json_object());
    need(reader, '{');
    do {
        json_t *name = read_value(reader);
        if (!json_is_string(name)) refuse(reader, "it is not a report from --json");
        need(reader, ':');
        if (strcmp(json_string_value(name), "sites") == 0)
            read_sites(reader, &report);
        else
            json_object_set_new(members, json_string_value(name), read_value(reader));
        json_decref(name);
    } while (take(reader, ','));
    need(reader, '}');
    report.totals = read_amounts(reader, json_object_get(members, "leaks"));
    report.depth = (size_t)json_integer_value(json_object_get(members, "num_callers"));
    if (!report.depth) refuse(reader, "it does not give its num_callers");
    json_decref(members);
    merge_keys(&report, amount_add);
    return report;
}

void baseline_read(struct baseline *baseline, const char *path) {
    const struct reader reader = {fopen(path, "re"), path};
    if (!reader.file) err(EXIT_TROUBLE, "cannot read %s", path);
    do {
        struct baseline report = read_report(&reader);
        if (baseline->report_count++ && report.depth != baseline->depth)
            refuse(&reader, "its --num-callers is not that of the others");
        baseline->depth = report.depth;
        for (int kind = 0; kind < LEAK_KIND_COUNT; kind++)
            keep_most(&baseline->totals.kinds[kind], report.totals.kinds[kind]);
        for (size_t i = 0; i < report.site_count; i++)
            APPEND(baseline->sites, baseline->site_count, report.sites[i]);
        free(report.sites);
    } while (peek(&reader) != EOF);
    fclose(reader.file);
    merge_keys(baseline, keep_most);
}

struct known_site baseline_find(const struct baseline *baseline, uint64_t key) {
    const struct known_site wanted = {.key = key};
    const struct known_site *found =
        baseline->sites
            ? bsearch(&wanted, baseline->sites, baseline->site_count, sizeof wanted, by_key)
            : NULL;
    return found ? *found : wanted;
}
