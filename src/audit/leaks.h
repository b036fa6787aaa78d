/* Gives each block of the census one of valgrind's four verdicts.
 *
 * The collector's marker asks only whether anything might point near a block. Here, as in valgrind,
 * only an aligned word that points into the requested bytes counts, and it matters whether it
 * points to their start. The search is breadth-first, so each block's holder is on a shortest path:
 * from a global if there is one, or else from any root. */
#pragma once

#include "audit/census.h"

struct root {
    uintptr_t address;
    uint32_t kind;   /* a snapshot_root; ROOT_MAPPING stands for any memory */
    uint32_t thread; /* its index in the world, for a register */
};

/* Fails if memory has run out. */
bool leaks_begin(void);

void leaks_scan_root(uint32_t kind, uintptr_t start, uintptr_t end);

/* With `is_certain`, a pointer into a block is as good as one to its start. */
void leaks_note_root(struct root root, uintptr_t value, bool is_certain);

/* Credits the roots given so far with all that they reach, however short a later path is. */
void leaks_follow_roots(void);
void leaks_finish(void);
void leaks_end(void);

/* For a definite leak: the bytes that are lost only through it. */
size_t leaks_indirect_bytes(size_t number);

/* For a reachable block: returns its root, or else NULL with *number changed to its holder's. */
const struct root *leaks_holder(uint32_t *number);

/* Where in `holder` the pointer to `held` is. */
size_t leaks_pointer_offset(const struct census_block *holder, const struct census_block *held);
