/* What a reader should know beside the figures. Each returns a new array of strings. */
#ifndef TENURE_CLI_COMPARE_REMARKS_H
#define TENURE_CLI_COMPARE_REMARKS_H

#include "cli/compare/comparison.h"
#include "cli/json.h"

/* The reasons to distrust a column. */
json_t *remarks_problems(const struct comparison *comparison, const struct column *column);

/* How to read the figures, and then the warnings and notes of every column, as whole lines. */
json_t *remarks_all(const struct comparison *comparison);

#endif
