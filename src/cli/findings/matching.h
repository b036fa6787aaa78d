/* Suppressions against stacks, with the stacks seen as valgrind would see them. */
#ifndef TENURE_CLI_FINDINGS_MATCHING_H
#define TENURE_CLI_FINDINGS_MATCHING_H

#include <stdio.h>

#include "audit/snapshot_format.h"
#include "cli/findings/suppressions.h"
#include "cli/symbols/module.h"

bool suppression_matches(const struct suppression *suppression, uint32_t allocator,
                         struct frames stack);

/* Prints, in valgrind's format, a suppression that matches the stack. */
void suppression_print(FILE *stream, const char *name, enum leak_kind kind, uint32_t allocator,
                       struct frames stack);

/* Takes an enum snapshot_allocator. */
const char *allocator_name(uint32_t allocator);

#endif
