/* Gives blocks their annotations. */
#pragma once

#include "objects/layout.h"

/* Finds the live block that holds an address, in a critical section. `create` gives its arena
 * annotations, memory allowing. */
struct block annotate_find(uintptr_t address, bool create);

/* In a critical section. Returns NULL when memory has run out. */
uint32_t *annotate_arena(struct arena *arena);
