/* What a reader must know to trust a report. */
#ifndef TENURE_CLI_REPORT_NOTES_H
#define TENURE_CLI_REPORT_NOTES_H

#include "cli/findings/findings.h"

typedef void note_taker(const char *printable_sentence, void *context);

void notes_on_figures(const struct findings *findings, note_taker *take, void *context);

/* Covers the stacks that have been named so far. */
void notes_on_names(const struct findings *findings, note_taker *take, void *context);

#endif
