/* The forms that a report can take. */
#ifndef TENURE_CLI_REPORT_FORMATS_H
#define TENURE_CLI_REPORT_FORMATS_H

#include "cli/json.h"
#include "cli/report/settings.h"

/* Rises only when a key is removed or changes its meaning. */
enum { REPORT_JSON_VERSION = 1 };

#define MEMCHECK_SCOPE "checks for leaks and bad frees only, and not reads or writes"

void text_write(FILE *stream, const struct findings *findings, const struct settings *settings);
void text_write_brief(FILE *stream, const struct findings *findings);
void memcheck_write(FILE *stream, const struct findings *findings, const struct settings *settings);
void data_write(FILE *stream, const struct findings *findings, const struct settings *settings);
void html_write(FILE *stream, const struct findings *findings, const struct settings *settings);
void pprof_write(FILE *stream, const struct findings *findings, const struct settings *settings);
void folded_write(FILE *stream, const struct findings *findings, const struct settings *settings);

/* Prints so many frames of a stack, as a folded line starts. */
void folded_stack(FILE *stream, const struct findings *findings, uint32_t frame, size_t depth);

#endif
