/* The heap's use over time, as JSON and as text. */
#ifndef TENURE_CLI_REPORT_HISTORY_H
#define TENURE_CLI_REPORT_HISTORY_H

#include <stdio.h>

#include "cli/findings/findings.h"
#include "cli/json.h"

extern const char *const usage_keys[USAGE_COUNT]; /* "in_use" */

/* The keys that a report has at its top, and on each site. What was not recorded is null. */
json_t *history_json(const struct findings *findings);
json_t *history_site_json(const struct findings *findings, const struct snapshot_site *site);

/* The highest use in each of a line's columns, as a few rows of a bar chart. */
void history_draw(FILE *stream, const struct snapshot *snapshot);

#endif
