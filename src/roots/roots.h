/* The one list of the places where the program can keep a pointer. The collector and the auditor
 * each go through it with a visitor of their own. */
#pragma once

#include "os/descriptors.h"
#include "os/mappings.h"
#include "os/pages.h"
#include "world/stop.h"

struct roots {
    struct world world;
    struct mappings mappings;
    const char *unseen; /* why the list of mappings may lack some roots, or NULL */
    bool is_captured;   /* see capture.h */

    struct descriptor_facts descriptors; /* after a visit */
};

/* Stops the world, lists the roots, and runs `work`, which may use os_try. Returns NULL, or why it
 * was not run. `caller` is pause_run's. */
const char *roots_examine(const ucontext_t *caller, struct roots *roots,
                          void (*work)(void *argument), void *argument);

/* Takes a stretch of one mapping. */
typedef void roots_memory_visitor(const struct mapping *mapping, uintptr_t start, uintptr_t end);

enum { EVERY_GENERATION = UINT8_MAX };

struct root_visitor {
    roots_memory_visitor *memory;        /* the program's own in address order, then shared files */
    roots_memory_visitor *heap;          /* which holds no roots, so this may be NULL */
    void (*thread)(size_t index);        /* this and `reference` may be NULL */
    struct range_visitor declared_range; /* from tenure_add_roots */
    struct range_visitor kernel_data;
    void (*kernel_value)(uintptr_t value);
    void (*reference)(uintptr_t address, bool pins); /* one that Tenure holds, and can rewrite */

    /* Roots that lead only to blocks of older generations than this may be left out. */
    unsigned generation;
};

/* Returns NULL, or why some roots may have been missed. Once all that they lead to has been read,
 * os_pages_take_faults has the last word. */
const char *roots_visit(struct roots *roots, struct root_visitor *visitor);

/* The first part of that alone.  */
void roots_visit_memory(const struct roots *roots, roots_memory_visitor *memory,
                        roots_memory_visitor *heap);

/* Visits the pages of such a stretch that can hold anything. */
void roots_visit_pages(const struct mapping *mapping, uintptr_t start, uintptr_t end,
                       struct range_visitor *visitor);

/* Adds the references of handles and finalizers to the list. Call before the first pause. */
void roots_set_references(void (*visit)(struct root_visitor *visitor));
