/* The leaks that are new since the baseline, or have grown. */
#ifndef TENURE_CLI_REPORT_REGRESSIONS_H
#define TENURE_CLI_REPORT_REGRESSIONS_H

#include "cli/json.h"
#include "cli/report/settings.h"

/* The first two need a baseline; without one the third gives null. */
bool regressions_exist(const struct findings *findings, const struct settings *settings);
void regressions_print(FILE *stream, const struct findings *findings,
                       const struct settings *settings);
json_t *regressions_json(const struct findings *findings, const struct settings *settings);

#endif
