#include "cli/compare/metric.h"

#include <ctype.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "cli/support.h"

static const char digits[] = "0123456789";

/* Tools such as wrk pick a unit to suit each number. */
static const struct unit {
    const char *name;
    enum { COUNT, TIME, SIZE } kind;
    double scale;
} units[] = {
    {"", COUNT, 1},       {"k", COUNT, 1e3},    {"K", COUNT, 1e3},  {"M", COUNT, 1e6},
    {"G", COUNT, 1e9},    {"ns", TIME, 1e-9},   {"us", TIME, 1e-6}, {"µs", TIME, 1e-6},
    {"ms", TIME, 1e-3},   {"s", TIME, 1},       {"B", SIZE, 1},     {"KB", SIZE, 0x1p10},
    {"MB", SIZE, 0x1p20}, {"GB", SIZE, 0x1p30},
};

/* POSIX has no \d, \n or \t, nor any escape within brackets. It would take them for letters. */
static char *with_escapes(const char *pattern) {
    static const char letters[] = "dsnt";
    static const char *const classes[] = {"0-9", " \t", "\n", "\t"};
    char *result = zeroed(strlen(pattern) + 1, sizeof "[0-9]"), *end = result;
    bool is_in_brackets = false;
    for (const char *next = pattern; *next; next++) {
        const char *letter = *next == '\\' && next[1] ? strchr(letters, next[1]) : NULL;
        if (letter) {
            end = stpcpy(stpcpy(end, is_in_brackets ? "" : "["), classes[letter - letters]);
            end = stpcpy(end, is_in_brackets ? "" : "]");
            next++;
            continue;
        }
        if (*next == '\\' && next[1] && !is_in_brackets)
            *end++ = *next++;
        else if (*next == '[' || (*next == ']' && is_in_brackets && next[-1] != ':'))
            is_in_brackets = *next == '[';
        *end++ = *next;
    }
    return result;
}

void metric_parse(struct metric *metric, const char *argument, struct argp_state *state) {
    size_t length = strcspn(argument, ":=");
    const char *rest = argument + length, *equals = strchr(rest, '=');
    if (strncmp(rest, ":lower=", strlen(":lower=")) == 0) metric->better = BETTER_LOWER;
    if (strncmp(rest, ":higher=", strlen(":higher=")) == 0) metric->better = BETTER_HIGHER;
    metric->pattern = equals ? equals + 1 : "";
    if (!length || !*metric->pattern || (rest != equals && metric->better == BETTER_UNKNOWN))
        argp_error(state, "bad value '%s' for --metric: expected NAME[:lower|:higher]=REGEX",
                   argument);
    metric->name = formatted("%.*s", (int)length, argument);

    char *pattern = with_escapes(metric->pattern), complaint[128];
    int error = regcomp(&metric->expression, pattern, REG_EXTENDED | REG_NEWLINE);
    free(pattern);
    if (!error) return;
    regerror(error, &metric->expression, complaint, sizeof complaint);
    argp_error(state, "bad regular expression '%s' for --metric %s: %s", metric->pattern,
               metric->name, complaint);
}

/* Finds the first group of the last match, or all of the match if there is no group. */
static bool find_last(const struct metric *metric, const char *text, regmatch_t *found) {
    bool has_match = false;
    regoff_t length = (regoff_t)strlen(text);
    for (regmatch_t matches[2] = {{0, length}};
         matches->rm_so < length && !regexec(&metric->expression, text, 2, matches, REG_STARTEND);
         *matches = (regmatch_t){matches->rm_eo + (matches->rm_so == matches->rm_eo), length}) {
        regmatch_t part = matches[metric->expression.re_nsub > 0];
        if (part.rm_so == part.rm_eo) continue;
        *found = part;
        has_match = true;
    }
    return has_match;
}

/* In "p99=1.5" it is the second number that is meant. */
static const char *first_digit(const char *start, const char *end) {
    const char *first = start + strcspn(start, digits);
    for (const char *next = first; next < end; next += strcspn(next, digits)) {
        if (next == start || !isalpha((unsigned char)next[-1])) return next;
        next += strspn(next, "0123456789.");
    }
    return first;
}

/* Reads all of the number that has a digit between start and end, since ".*([0-9]+)" leaves the
 * group only the last. Returns what follows it, or NULL. */
static const char *read_number(const char *text, const char *start, const char *end,
                               double *value) {
    const char *next = first_digit(start, end);
    if (next >= end) return NULL;
    while (next > text && isdigit((unsigned char)next[-1])) next--;
    if (next > text && next[-1] == '.' && (next - 1 == text || next[-2] != '.'))
        for (next--; next > text && isdigit((unsigned char)next[-1]);) next--;
    if (next > start && next[-1] == '-') next--;

    /* A comma in the match must stand between thousands. One beyond it may part two fields. */
    char number[64] = "", *rest;
    size_t length = 0, commas = 0;
    for (const char *from = next; *from && length < sizeof number - 1; from++) {
        if (*from == ',' && from + 1 < end && isdigit((unsigned char)from[1])) {
            if (strspn(from + 1, digits) != 3) return NULL;
            commas++;
        } else if (strchr("0123456789.eE+-", *from)) {
            number[length++] = *from;
        } else {
            break;
        }
    }
    *value = strtod(number, &rest);
    return isfinite(*value) ? next + (rest - number) + commas : NULL;
}

static const struct unit *find_unit(const char *name) {
    for (size_t i = 0; i < sizeof units / sizeof *units; i++)
        if (strcmp(units[i].name, name) == 0) return &units[i];
    return NULL;
}

static char *convert(struct metric *metric, const char *letters, double *value) {
    int length = 0;
    while (isalpha((unsigned char)letters[length]) || letters[length] & 0x80) length++;
    char *name = formatted("%.*s", length, letters), *failure = NULL;
    if (!metric->unit) metric->unit = formatted("%s", name);
    const struct unit *from = find_unit(name), *to = find_unit(metric->unit);
    if (from && to && from->kind == to->kind)
        *value *= from->scale / to->scale;
    else if (strcmp(name, metric->unit) != 0)
        failure = formatted("--metric %s changed its unit from '%s' to '%s'", metric->name,
                            metric->unit, name);
    free(name);
    return failure;
}

char *metric_read(struct metric *metric, const char *output, const char *errors, double *value) {
    regmatch_t found;
    const char *text = output;
    if (!find_last(metric, text, &found) && !find_last(metric, text = errors, &found))
        return formatted("--metric %s found no match for '%s'", metric->name, metric->pattern);
    const char *rest = read_number(text, text + found.rm_so, text + found.rm_eo, value);
    if (rest) return convert(metric, rest, value);
    return formatted("--metric %s matched '%.*s', which is not a number", metric->name,
                     found.rm_eo - found.rm_so, text + found.rm_so);
}
