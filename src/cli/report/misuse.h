/* The call of free or realloc that ended the process. */
#ifndef TENURE_CLI_REPORT_MISUSE_H
#define TENURE_CLI_REPORT_MISUSE_H

#include "cli/findings/findings.h"
#include "cli/json.h"

/* As in "double free of 0x1000". These two need a snapshot that has a misuse. */
const char *misuse_words(const struct snapshot_misuse *misuse);
void misuse_print(FILE *stream, const struct findings *findings);

/* How to get the outer frames of the first free, or NULL if none is missing. */
const char *misuse_advice(const struct snapshot *snapshot);

/* null if there was none. */
json_t *misuse_json(const struct findings *findings);

#endif
