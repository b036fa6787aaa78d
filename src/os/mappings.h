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
    bool writable;
    bool plain; /* private, readable, writable and not executable */
};

/* Unreadable mappings, devices and the kernel's own pages are left out. */
struct mappings {
    const struct mapping *list;
    size_t count;
};

/* Lists as many as it can. Returns NULL, or why some of the program's pointers cannot be seen. */
const char *os_mappings_read(struct mappings *mappings);

/* Why a mapping of this name means that the kernel may be using other memory, or NULL. */
const char *os_mapping_io_hazard(const char *name);

/* The one that holds this address, or NULL. */
const struct mapping *os_mappings_find(const struct mappings *mappings, uintptr_t address);

/* Ends at a newline or a terminator, and lasts as os_proc_read's text does. */
const char *os_mapping_name(const struct mapping *mapping);
