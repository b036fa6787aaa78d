/* Which pages can hold anything that the program stored, so that scans pass over the rest. */
#pragma once

#include "os/cpu.h"

struct range_visitor {
    void (*visit)(struct range_visitor *self, uintptr_t start, uintptr_t end);
};

/* Adds up the bytes that it is shown. */
struct range_counter {
    struct range_visitor visitor;
    size_t bytes;
    uintptr_t last_start;
};
void os_count_range(struct range_visitor *counter, uintptr_t start, uintptr_t end);

/* Call before each round of the others, and early in a process's life: after setuid the page map
 * can no longer be opened. Returns whether the kernel can report written pages. */
bool os_pages_prepare(void);

/* These visit runs of pages in address order. When in doubt they include a page. */
void os_pages_visit_private(uintptr_t start, uintptr_t end, struct range_visitor *visitor);
void os_pages_visit_shared(uintptr_t start, uintptr_t end, struct range_visitor *visitor);

/* Leaves out the pages that write tracking has protected and nothing has written since. Pages that
 * were never touched may be included. */
void os_pages_visit_written(uintptr_t start, uintptr_t end, struct range_visitor *visitor);

/* Whether some userfaultfd tracks writes to this page. */
bool os_page_is_tracked(uintptr_t page);

/* The pages of files that are mapped in, and so count as resident. None if that cannot be told. */
void os_pages_visit_files(uintptr_t start, uintptr_t end, struct range_visitor *visitor);

/* Of the whole process. It says no if it cannot tell. */
bool os_pages_none_are_swapped(void);

/* How much of a range would have to come from a disk. It stops counting once past `limit`. */
size_t os_pages_absent_bytes(uintptr_t start, uintptr_t end, size_t limit);

/* A scan tells of each page that it could not read, from any thread. Most are guards, or past the
 * end of a file, and hold nothing. */
void os_pages_note_fault(uintptr_t address);
/* For one that is known to hold something. */
void os_pages_note_unreadable(uintptr_t address);
/* Returns NULL, or a reason if one since the last call may have held pointers. */
const char *os_pages_take_faults(void);
