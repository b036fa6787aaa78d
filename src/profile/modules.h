/* The program and the libraries that stacks and roots have led to. One that is unloaded keeps its
 * number, and has it again if it comes back. */
#pragma once

#include <limits.h>

#include "os/image.h"
#include "os/loaded.h"
#include "os/lock.h"

enum { NO_MODULE, MAX_MODULES = 1 << 14, MAX_BUILD_ID_BYTES = 64 };

struct module {
    uintptr_t link_map; /* 0 once it is unloaded */
    uintptr_t start;
    uintptr_t bias; /* what was added to its ELF addresses when it was last loaded */
    const struct os_file_image *image; /* of a plug-in, or NULL */
    bool is_program;
    bool is_in_snapshot; /* the image is, in the one being written */
    char build_id[2 * MAX_BUILD_ID_BYTES + 1];
    char path[PATH_MAX];
};

/* Guards modules, frames and rules against other writers. It comes before the heap's locks. */
INTERNAL struct lock sites_lock;

/* Set once a table has had no room: one stack may then have been interned in two ways. */
INTERNAL bool sites_ran_short;

bool modules_contain(uintptr_t address);

/* Finds the program's path while /proc is still in sight. */
void modules_note_program(void);

/* The link map of a module that the loader no longer has, or 0. */
uintptr_t modules_find_unloaded(void);

/* These need the lock. */

/* The number of the module that holds this address, or NO_MODULE. */
unsigned modules_find(uintptr_t address);
void modules_note_unloaded(uintptr_t link_map);

INTERNAL struct module *modules;
INTERNAL size_t module_count;
