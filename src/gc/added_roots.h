/* The ranges given to tenure_add_roots. The caller serialises these with collections. */
#ifndef TENURE_GC_ADDED_ROOTS_H
#define TENURE_GC_ADDED_ROOTS_H

#include "base/bits.h"

bool added_roots_add(uintptr_t start, size_t size);
bool added_roots_remove(uintptr_t start, size_t size);
void added_roots_mark(void);

#endif
