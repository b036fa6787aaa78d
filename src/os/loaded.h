/* The symbols of loaded objects, read from their own tables. Unlike dlsym this allocates nothing,
 * keeps dlerror's message, sees private libraries, and is not misled by the stub that a
 * fixed-address program exports for a function whose address it takes. */
#pragma once

#include <link.h>

#include "base/bits.h"

/* Call before the program can have opened a library, and before the rest. */
void os_loaded_prepare(void);

struct definition {
    void *address; /* NULL if there is none */
    const struct link_map *object;
};

/* The first among the objects that the process started with, on one side of Tenure in the loader's
 * order. These never go away, so no lock is taken. */
struct definition os_defined_ahead(const char *name);
struct definition os_defined_behind(const char *name);

typedef bool os_object_filter(const struct link_map *object);
struct definition os_defined_behind_in(const char *name, os_object_filter *accepts);

/* Searches what was opened later: first the object that holds `caller`, then those that it names as
 * needed, then all. */
void *os_defined_later_in(const char *name, os_object_filter *accepts, void *caller);

void *os_object_symbol(const struct link_map *object, const char *name);

/* Its soname, or "". */
const char *os_object_name(const struct link_map *object);

/* Whether the address is in Tenure's own code or data. Needs no lock. */
INTERNAL const char __ehdr_start[], _end[];
ALWAYS_INLINE bool os_is_own_address(uintptr_t address) {
    return address - (uintptr_t)__ehdr_start < (uintptr_t)_end - (uintptr_t)__ehdr_start;
}
