/* Everything that marking starts from. */
#ifndef TENURE_GC_ROOTS_H
#define TENURE_GC_ROOTS_H

#include "os/mappings.h"
#include "os/pages.h"
#include "os/world.h"

struct roots {
    struct world world;
    struct mappings mappings;
    bool tracking; /* whether the kernel can say which pages were written */
};

/* Visits the pages of a mapping that are the program's own and can hold anything. */
void roots_visit_mapping(const struct mapping *mapping, struct range_visitor *visitor);

/* Marks from the program's memory and, in a young collection, from the old blocks. */
void roots_mark_memory(const struct roots *roots);

/* Marks from all the roots, those included. Returns NULL, or why some may have been missed. */
const char *roots_mark(const struct roots *roots);

#endif
