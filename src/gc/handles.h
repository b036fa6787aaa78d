/* Handles. The weak ones of a block are chained from its watch. */
#ifndef TENURE_GC_HANDLES_H
#define TENURE_GC_HANDLES_H

#include "gc/watch.h"
#include "os/pages.h"

enum handle_kind { HANDLE_UNUSED, HANDLE_STRONG, HANDLE_PINNED, HANDLE_WEAK };

struct tenure_handle {
    struct record_head head; /* the address, and the next weak handle to the same block */
    uint32_t previous, watch;
    enum handle_kind kind;
};

/* Returns 0 or an errno value. */
int handle_new(uintptr_t address, enum handle_kind kind, struct tenure_handle **result);

/* Fails if it is no handle in use. */
bool handle_delete(struct tenure_handle *handle);

/* Needs objects_lock or a stopped world. */
void handles_clear_weak(struct watch *watch);

/* The rest need a stopped world. */

void handles_mark(void);
void handles_redirect(uintptr_t (*forward)(uintptr_t address));

/* Shows the word of each handle that keeps a block alive. */
void handles_visit_strong(struct range_visitor *visitor);

#endif
