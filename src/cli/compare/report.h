/* The results of a comparison, for people and for programs. */
#ifndef TENURE_CLI_COMPARE_REPORT_H
#define TENURE_CLI_COMPARE_REPORT_H

#include "cli/compare/comparison.h"

/* These leave write errors for the caller to find on the stream. */
void report_text(const struct comparison *comparison, FILE *stream);
void report_json(const struct comparison *comparison, FILE *stream);
void report_html(const struct comparison *comparison, FILE *stream);

#endif
