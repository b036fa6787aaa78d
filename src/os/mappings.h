/* The process's mappings, sorted by what they could hold. Read them with the world stopped. */
#pragma once

#include "base/bits.h"

enum mapping_kind {
    MAPPING_PRIVATE,       /* anonymous memory, and files whose written pages become anonymous */
    MAPPING_SHARED_MEMORY, /* shared, with no file on a disk behind it */
    MAPPING_SHARED_FILE,
};

struct mapping {
    uintptr_t start, end;
    enum mapping_kind kind;
    uint32_t device;
    bool writable;
    bool plain;     /* private, readable, writable and not executable */
    bool is_closed; /* by PROT_NONE */
};

/* Devices and the kernel's own pages are left out. */
struct mappings {
    struct mapping *list;
    size_t count;
};

/* Lists as many as it can. Returns NULL, or why some of the program's pointers cannot be seen. */
const char *os_mappings_read(struct mappings *mappings);

/* Leaves out the closed private mappings that have nothing resident or in swap. This takes time for
 * every page of the process. */
void os_mappings_drop_empty(struct mappings *mappings);

/* The mappings that a child gets a true copy of, or that this child has got, in address order, and
 * then an empty range above all. The listing is NULL on failure, and lasts as os_proc_read's text
 * does.
 */
const char *os_mappings_list_copied(void);
struct range os_mappings_next_copied(const char **listing);

/* The one that holds this address, or NULL. */
const struct mapping *os_mappings_find(const struct mappings *mappings, uintptr_t address);

/* Ends at a newline or a terminator, and lasts as os_proc_read's text does. */
const char *os_mapping_name(const struct mapping *mapping);

/* Whether the mapping's file was opened for writing. It says yes if it cannot tell. */
bool os_mapping_could_be_written(const struct mapping *mapping);

/* Makes a closed mapping readable, or closes it again. */
bool os_mapping_set_readable(const struct mapping *mapping, bool readable);
