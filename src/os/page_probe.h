/* Tells whether a page of the heap may be replaced. Use it with the world stopped. */
#pragma once

#include "os/mappings.h"

struct page_probe {
    long descriptor;        /* where the kernel answers for one address at a time */
    struct mappings listed; /* where it does not */
    struct mapping latest;
    bool has_locked_memory;
};

/* The kernel does not say which pages it holds for I/O, so any sign of that rules out all. */
enum probe_result { PROBE_OPEN, PROBE_PAGES_HELD, PROBE_FAILED };

/* Gives the first address from this one on at which the program may have mapped something. */
typedef uintptr_t os_skipper(uintptr_t address);

enum probe_result os_page_probe_open(struct page_probe *probe, uintptr_t heap_end,
                                     os_skipper *skip);
void os_page_probe_close(struct page_probe *probe);

/* Whether the program has left the page unlocked, readable, writable and not executable. */
bool os_page_is_plain(struct page_probe *probe, uintptr_t page);

/* A question that takes too long for a pause. It is begun in one all the same, because opening a
 * file takes the descriptor that the program would get next. */
struct slow_probe {
    size_t spare_mappings; /* how many more would leave the process with half of its limit */
    bool is_done;
};

/* These return false on failure. */
bool os_slow_probe_begin(struct slow_probe *probe);
bool os_slow_probe_advance(struct slow_probe *probe);

/* vm.max_map_count as it was last read, or 0. It is out of reach after chroot. */
uint64_t os_mapping_limit(void);
