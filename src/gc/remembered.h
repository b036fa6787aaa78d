/* What a young collection scans in place of tracing the old generations.
 *
 * The invariant: a write-protected page holds no pointer to a block younger than the pointer's own.
 * A page is protected only when a scan has shown that, and the kernel unprotects it at the next
 * write. So the unprotected pages are the remembered set, and there is no other record. */
#ifndef TENURE_GC_REMEMBERED_H
#define TENURE_GC_REMEMBERED_H

#include "base/bits.h"

/* Each range lies within one private mapping. Without `tracking`, every page counts as written. */

/* Marks from the blocks of the heap that are too old for this collection. */
void remembered_mark_heap(uintptr_t start, uintptr_t end, bool tracking);

/* Marks from the program's own memory, which counts as generation 2. */
void remembered_mark_roots(uintptr_t start, uintptr_t end, bool tracking);

/* For verify=1. With it on, a page is protected only if nothing in it could later come to look like
 * a pointer to a young block without being written. */
void remembered_be_strict(void);

#endif
