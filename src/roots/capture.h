/* The roots that a child process does not get a copy of: what the kernel holds, shared memory, and
 * the ranges that the program has kept from its children, or could take from them. They are read in
 * the stop. */
#pragma once

#include "roots/roots.h"

/* `uncopied` are such ranges, in address order. Returns NULL, or why some roots may have been
 * missed. Sets roots->is_captured unless there is too much to hold. */
const char *capture_take(struct roots *roots, const struct range *uncopied, size_t count);

/* In the child: puts private memory with what was read in the place of each such range. */
bool capture_restore(struct roots *roots);

/* Stands in for asking the kernel. */
void capture_replay(struct root_visitor *visitor);

void capture_discard(void);
