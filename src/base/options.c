#include "base/options.h"

#include <string.h>

#include "base/bits.h"
#include "base/text.h"

#define FIELD(name, type) #name, type, offsetof(struct options, name)

const struct option_spec option_specs[] = {
    {FIELD(mode, OPTION_MODE), MODE_MANUAL, MODE_MANUAL, MODE_AUDIT, "manual, collect or audit",
     "manual (the default) is a plain malloc; collect also reclaims unreachable blocks; audit "
     "reports them"},
    {FIELD(loh_threshold, OPTION_SIZE), 85000, 4096, OPTIONS_MAX_LOH_THRESHOLD,
     "a size from 4K to 1M", "smallest request that goes to the large object heap (default 85000)"},
    {FIELD(collect_every, OPTION_SIZE), 0, 0, SIZE_MAX / 2, "a size such as 8M",
     "force a collection whenever this many bytes have been allocated"},
    {FIELD(memory_limit, OPTION_SIZE), 0, 16 * MIB, SIZE_MAX / 8,
     "a whole number of K, M or G, from 16M",
     "near this much memory, collect sooner, or in audit mode take a snapshot (default: the "
     "cgroup's limit)"},
    {FIELD(markers, OPTION_COUNT), 0, 1, OPTIONS_MAX_MARKERS, "a number from 1 to 64",
     "threads that mark in a long collection (default: one for each idle processor, up to 8)"},
    {FIELD(background_from, OPTION_SIZE), 48 * MIB, 0, SIZE_MAX / 2, "a size such as 48M",
     "mark a heap of this size in a child process, while the program runs (default 48M; 0 for "
     "never)"},
    {FIELD(shards, OPTION_COUNT), 0, 1, OPTIONS_MAX_SHARDS, "a number from 1 to 64",
     "parts of the heap that threads lock separately (default: one for each processor)"},
    {FIELD(write_tracking, OPTION_SWITCH), 1, 0, 1, "0 or 1",
     "ask the kernel which pages were written, to shorten young collections (default 1)"},
    {FIELD(huge_pages, OPTION_SWITCH), 1, 0, 1, "0 or 1",
     "use transparent huge pages where a big heap is densely used (default 1)"},
    {FIELD(compact, OPTION_SWITCH), 0, 0, 1, "0 or 1",
     "merge sparse pages, to give back the memory that fragmentation holds"},
    {FIELD(verify, OPTION_SWITCH), 0, 0, 1, "0 or 1",
     "check the heap's invariants at each collection"},
    {FIELD(stats, OPTION_SWITCH), 0, 0, 1, "0 or 1", "print statistics to standard error at exit"},
    {FIELD(log, OPTION_PATH), 0, 1, PATH_MAX - 1, "a file name of 1 to 4095 bytes",
     "append one line per collection to this file; %p in its name is the process ID"},
    {FIELD(inspect, OPTION_SWITCH), OPTION_BY_MODE, 0, 1, "0 or 1",
     "answer tenure inspect, stats and control (default 0 in manual mode without sample, else 1)"},
    {FIELD(snapshot, OPTION_PATH), 0, 1, PATH_MAX - 1, "a file name of 1 to 4095 bytes",
     "where audit mode writes its snapshot; %p is the process ID (default tenure.%p.snapshot)"},
    {FIELD(summary, OPTION_SWITCH), 1, 0, 1, "0 or 1",
     "print a summary line when audit mode writes its snapshot (default 1)"},
    {FIELD(sample, OPTION_SIZE), OPTION_BY_MODE, 0, 1 << 30, "a size up to 1G",
     "record about one stack per this many bytes (default: all in audit mode, 512K in collect "
     "mode, none in manual mode)"},
    {FIELD(check_collect, OPTION_SWITCH), 0, 0, 1, "0 or 1",
     "in audit mode, look for blocks that collect mode would have reclaimed too early"},
    {FIELD(free_stacks, OPTION_SWITCH), 0, 0, 1, "0 or 1",
     "in audit mode, record the whole stack of every free, to explain a double free"},
    {FIELD(only_pid, OPTION_COUNT), 0, 0, INT_MAX, "a process ID",
     "audit only the process with this ID, and not its children"},
    {0},
};

static const char *const mode_names[] = {
    [MODE_MANUAL] = "manual", [MODE_COLLECT] = "collect", [MODE_AUDIT] = "audit"};

static const char separators[] = ":,\n";
static const char blanks[] = " \t\r";

static void *field_of(struct options *options, const struct option_spec *spec) {
    return (char *)options + spec->offset;
}

static bool equals(const char *text, size_t length, const char *word) {
    return strlen(word) == length && memcmp(text, word, length) == 0;
}

void options_set_defaults(struct options *options) {
    for (const struct option_spec *spec = option_specs; spec->key; spec++)
        if (spec->type != OPTION_PATH) *(size_t *)field_of(options, spec) = spec->initial;
}

static bool read_size(const char *text, size_t length, bool has_unit, uint64_t *size) {
    static const char units[] = "KkMmGg";
    const char *end = text + length;
    if (!text_read_number(&text, 10, size)) return false;
    if (text == end) return true;
    const char *unit = has_unit && text + 1 == end ? strchr(units, *text) : NULL;
    return unit && !__builtin_mul_overflow(*size, 1024UL << (unit - units) / 2 * 10, size);
}

static bool read_value(const struct option_spec *spec, const char *text, size_t length,
                       uint64_t *value) {
    switch (spec->type) {
    case OPTION_MODE:
        for (*value = 0; *value < COUNT_OF(mode_names); ++*value)
            if (equals(text, length, mode_names[*value])) return true;
        return false;
    case OPTION_PATH:
        *value = length;
        return true;
    default:
        return read_size(text, length, spec->type == OPTION_SIZE, value);
    }
}

bool options_set(struct options *options, const struct option_spec *spec, const char *value,
                 size_t length) {
    uint64_t number;
    if (!read_value(spec, value, length, &number)) return false;
    if (number < spec->minimum || number > spec->maximum) return false;
    if (spec->type == OPTION_PATH)
        *(char *)mempcpy(field_of(options, spec), value, length) = '\0';
    else
        *(size_t *)field_of(options, spec) = number;
    return true;
}

struct word {
    const char *text;
    size_t length;
};

/* Takes the text up to one of `stops`, less the blanks around it. */
static struct word take_word(const char **cursor, const char *stops) {
    struct word word = {*cursor + strspn(*cursor, blanks), 0};
    word.length = strcspn(word.text, stops);
    *cursor = word.text + word.length;
    while (word.length && strchr(blanks, word.text[word.length - 1])) word.length--;
    return word;
}

static struct word take_value(const char **cursor) {
    const char *open = *cursor + strspn(*cursor, blanks);
    const char *close = *open == '"' || *open == '\'' ? strchr(open + 1, *open) : NULL;
    if (!close) return take_word(cursor, separators);
    *cursor = close + 1;
    return (struct word){open + 1, (size_t)(close - open - 1)};
}

/* A complaint is one short line, and a quoted value may be neither. */
static int shown_length(struct word word) {
    enum { SHOWN = 80 };
    return (int)min_size(min_size(word.length, strcspn(word.text, "\n")), SHOWN);
}

static bool apply(struct options *options, struct word key, struct word value,
                  void (*complain)(const char *line)) {
    char line[256];
    const struct option_spec *spec = option_specs;
    while (spec->key && !equals(key.text, key.length, spec->key)) spec++;
    if (!spec->key)
        text_format(line, sizeof line, "unknown option '%.*s'", shown_length(key), key.text);
    else if (!options_set(options, spec, value.text, value.length))
        text_format(line, sizeof line, "bad value '%.*s' for option %s: expected %s",
                    shown_length(value), value.text, spec->key, spec->expected);
    else
        return true;
    complain(line);
    return false;
}

bool options_parse(struct options *options, const char *text, void (*complain)(const char *line)) {
    bool all_good = true;
    while (*(text += strspn(text, ":,\n \t\r"))) {
        struct word key = take_word(&text, "=:,\n"), value = {"", 0};
        if (*text == '=') {
            text++;
            value = take_value(&text);
        }
        all_good &= apply(options, key, value, complain);
    }
    return all_good;
}
