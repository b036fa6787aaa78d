/* Suppressions against stacks, with the stacks seen as valgrind would see them. */
#ifndef TENURE_CLI_FINDINGS_MATCHING_H
#define TENURE_CLI_FINDINGS_MATCHING_H

#include "audit/snapshot_format.h"
#include "cli/findings/suppressions.h"
#include "cli/symbols/module.h"

bool suppression_matches(const struct suppression *suppression, uint32_t allocator,
                         struct frames stack);

/* An operator new that is not Tenure's is a frame. valgrind replaces it, and has it as the
 * allocator. Returns that, and leaves the stack without it. */
uint32_t allocator_take(uint32_t allocator, struct frames *stack);
bool allocator_is_new(uint32_t allocator);

/* valgrind has no clone3, so under it the C library starts threads with clone. */
bool frame_starts_thread(const struct frame *frame);

/* Takes an enum snapshot_allocator. */
const char *allocator_name(uint32_t allocator);

#endif
