/* Decides when memory that is about to be filled is worth faulting in as a huge page. */
#pragma once

#include "heap/pages.h"

void huge_pages_enable(void);

/* Offers a chunk of the caller's that holds no data and is expected to fill. Returns whether it is
 * now resident. Needs no lock. */
bool huge_pages_offer(uintptr_t chunk_start);

/* Faults in less than a chunk by small pages, and learns what those cost. */
void huge_pages_populate_small(uintptr_t start, size_t size);

/* Programs often touch little of a large block, so these get huge pages only on evidence: each
 * block that was seen to be filled, as it was freed or grown, earns as much for later ones. */
void huge_pages_observe(uintptr_t start, uintptr_t end);
/* Takes clean pages of a block of `size` bytes. Returns whether it has left advice on them, which
 * must be taken back when they are freed. */
bool huge_pages_offer_block(uintptr_t start, uintptr_t end, size_t size);

/* Lets the system's own policy decide for clean pages, as it would under glibc. They must be reset
 * when they are freed. */
void huge_pages_leave_to_system(uintptr_t start, uintptr_t end);

/* A fork splits each huge page that is written while the child lives, and small pages make the next
 * fork twenty times slower. After the first of these, calls of the second go through the heap and
 * join them. */
void huge_pages_note_fork_over(void);
void huge_pages_join_some(size_t chunks);
