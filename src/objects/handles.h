/* Handles. The weak ones of a block are chained from its watch. */
#pragma once

#include "objects/watch.h"
#include "roots/roots.h"
#include "tenure.h"

struct tenure_handle {
    struct entry_head head; /* the address, and the next weak handle to the same block */
    uint32_t previous, watch;
    uint8_t kind;
    bool is_in_use;
};

/* Returns 0 or an errno value. */
int handle_new(uintptr_t address, enum tenure_handle_kind kind, struct tenure_handle **result);

/* Fails if it is no handle in use. */
bool handle_delete(struct tenure_handle *handle);

/* Needs objects_lock or a stopped world. */
void handles_clear_weak(struct watch *watch);

/* The rest need a stopped world. */

void handles_visit_roots(struct root_visitor *visitor);
void handles_age(void);
void handles_redirect(uintptr_t (*forward)(uintptr_t address));
