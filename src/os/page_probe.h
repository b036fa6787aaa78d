/* Tells whether a page of the heap may be replaced. Use it with the world stopped. */
#ifndef TENURE_OS_PAGE_PROBE_H
#define TENURE_OS_PAGE_PROBE_H

#include "os/mappings.h"

struct page_probe {
    long descriptor;        /* where the kernel answers for one address at a time */
    struct mappings listed; /* where it does not */
    struct mapping latest;
    bool has_locked_memory;
};

/* Fails if the kernel may be holding any page for I/O, or if that cannot be told. */
bool os_page_probe_open(struct page_probe *probe);
void os_page_probe_close(struct page_probe *probe);

/* Whether the program has left the page unlocked, readable, writable and not executable. */
bool os_page_is_plain(struct page_probe *probe, uintptr_t page);

/* How many more mappings would leave the process with half of its limit. Needs no stopped world. */
size_t os_spare_mappings(void);

#endif
