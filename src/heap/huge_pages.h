/* Decides when memory that is about to be filled is worth faulting in as a huge page. */
#pragma once

#include "heap/extent.h"

void huge_pages_enable(void);

/* Offers a chunk of the caller's that holds no data and is expected to fill. Returns whether it is
 * now resident. Needs no lock. */
bool huge_pages_offer(uintptr_t chunk_start);

/* Programs often touch little of a large block, so these get huge pages only on evidence: each
 * block that was seen to be filled, as it was freed or grown, earns as much for later ones. */
void huge_pages_observe(uintptr_t start, uintptr_t end);
void huge_pages_offer_block(uintptr_t start, uintptr_t end);
