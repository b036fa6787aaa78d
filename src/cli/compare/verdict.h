/* What a comparison shows, claiming no more than its noise allows. */
#ifndef TENURE_CLI_COMPARE_VERDICT_H
#define TENURE_CLI_COMPARE_VERDICT_H

#include "cli/compare/comparison.h"

/* Returns a new string: a sentence on speed and one on memory, or why there can be none. */
char *verdict_of(const struct comparison *comparison);

#endif
