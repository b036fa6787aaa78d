/* Writes suppressions that match one site, and as little else as their format allows. */
#ifndef TENURE_CLI_FINDINGS_GENERATING_H
#define TENURE_CLI_FINDINGS_GENERATING_H

#include <stdio.h>

#include "cli/findings/findings.h"

enum generated_format { GENERATE_NONE, GENERATE_VALGRIND, GENERATE_LSAN };

/* Returns new lines, or NULL for a site without a stack. Equal rules have equal text. */
char *suppression_generate(const struct findings *findings, const struct snapshot_site *site,
                           enum leak_kind kind, enum generated_format format);

/* Writes those for the sites of some kinds, but none that `seen`, a tsearch tree, has already. */
void suppressions_generate_all(FILE *stream, const struct findings *findings, unsigned kinds,
                               enum generated_format format, void **seen);

#endif
