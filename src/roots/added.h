/* The ranges given to tenure_add_roots. These need the pause lock. */
#pragma once

#include "os/pages.h"

bool added_roots_add(uintptr_t start, size_t size);
bool added_roots_remove(uintptr_t start, size_t size);
void added_roots_visit(struct range_visitor *visitor);
