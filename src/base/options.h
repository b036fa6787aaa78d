/* TENURE_OPTIONS. One table drives the parser, the tenure program's flags and its --help. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

enum mode_name { MODE_MANUAL, MODE_COLLECT, MODE_AUDIT };

enum { OPTIONS_MAX_LOH_THRESHOLD = 1 << 20, OPTIONS_MAX_MARKERS = 64, OPTIONS_MAX_SHARDS = 64 };

/* The value of an option that was not given, and whose default depends on the mode. */
#define OPTION_BY_MODE SIZE_MAX

/* Every value but a path is a size_t, so that the table can address them all alike. */
struct options {
    size_t mode;
    size_t loh_threshold;
    size_t collect_every;
    size_t memory_limit;
    size_t markers;
    size_t background_from;
    size_t shards;
    size_t write_tracking;
    size_t huge_pages;
    size_t compact;
    size_t verify;
    size_t stats;
    size_t inspect;
    size_t sample;
    size_t check_collect;
    size_t free_stacks;
    size_t summary;
    size_t only_pid;
    char log[PATH_MAX];
    char snapshot[PATH_MAX];
};

enum option_type { OPTION_MODE, OPTION_SWITCH, OPTION_COUNT, OPTION_SIZE, OPTION_PATH };

struct option_spec {
    const char *key;
    enum option_type type;
    size_t offset; /* in struct options */
    size_t initial, minimum, maximum;
    const char *expected; /* completes "expected ..." */
    const char *help;
};

/* Ends with an entry whose key is NULL. */
extern const struct option_spec option_specs[];

/* The structure must be zeroed. */
void options_set_defaults(struct options *options);

/* Applies one value, which need not be terminated. A bad one changes nothing. */
bool options_set(struct options *options, const struct option_spec *spec, const char *value,
                 size_t length);

/* Applies key=value pairs split by ':', ',' or line ends; a value in single or double quotes may
 * hold those. Each bad pair is left out and described to `complain`. Returns whether all were good.
 */
bool options_parse(struct options *options, const char *text, void (*complain)(const char *line));
