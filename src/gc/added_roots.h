/* The ranges given to tenure_add_roots. The caller serialises these with collections. */
#ifndef TENURE_GC_ADDED_ROOTS_H
#define TENURE_GC_ADDED_ROOTS_H

#include "os/pages.h"

bool added_roots_add(uintptr_t start, size_t size);
bool added_roots_remove(uintptr_t start, size_t size);
void added_roots_visit(struct range_visitor *visitor);

#endif
