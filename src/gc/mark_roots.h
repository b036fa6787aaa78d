/* The collector's visit to the roots. `tracking` says whether written pages can be told. */
#pragma once

#include "roots/roots.h"

/* Marks from the program's memory and, in a young collection, from the old blocks. */
void mark_from_memory(const struct roots *roots, bool tracking);

/* Marks from all the roots, those included. Returns NULL, or why some may have been missed. */
const char *mark_from_roots(struct roots *roots, bool tracking);
