/* What a young collection scans in place of tracing the old generations.
 *
 * The invariant: a write-protected page holds no pointer to a block younger than the pointer's own.
 * A page is protected only when a scan has shown that, and the kernel unprotects it at the next
 * write. So the unprotected pages are the remembered set, and nothing else remembers. */
#pragma once

#include "base/bits.h"

/* Each range lies within one private mapping. Without `tracking`, every page counts as written. */

/* Marks from the blocks of the heap that are too old for this collection. */
void remembered_mark_heap(uintptr_t start, uintptr_t end, bool tracking);

/* Marks from the program's own memory, which counts as generation 2. */
void remembered_mark_roots(uintptr_t start, uintptr_t end, bool tracking);
