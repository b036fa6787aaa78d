/* A number that the user wants taken from the output of each run. */
#ifndef TENURE_CLI_COMPARE_METRIC_H
#define TENURE_CLI_COMPARE_METRIC_H

#include <argp.h>
#include <regex.h>

enum { MAX_METRICS = 16 };

enum better { BETTER_UNKNOWN, BETTER_LOWER, BETTER_HIGHER };

struct metric {
    const char *name, *pattern;
    enum better better;
    regex_t expression;
    char *unit; /* the letters that touched the first number read; later ones are converted to it */
};

/* Takes NAME[:lower|:higher]=REGEX, or ends the program. */
void metric_parse(struct metric *metric, const char *argument, struct argp_state *state);

/* Reads the last match in the output, or else in the errors. Returns NULL, or a new phrase that
 * says why there is no number. */
char *metric_read(struct metric *metric, const char *output, const char *errors, double *value);

#endif
