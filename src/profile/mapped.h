/* The memory that the program has mapped itself, by site. Addresses with no access are remembered,
 * and count once they are given some. All but the last take the lock of counts.h. */
#pragma once

#include "base/bits.h"

struct mapped_owner {
    uint32_t frame;
    bool is_known, is_accessible;
};

/* These take any range, and round it up to whole pages. */

/* Call after the kernel has mapped it. It replaces whatever was there. */
void mapped_add(uintptr_t start, size_t size, struct mapped_owner owner);
/* Call before the kernel unmaps it, after which another thread may be given it. Returns the owner
 * of its first page. */
struct mapped_owner mapped_remove(uintptr_t start, size_t size);
void mapped_set_access(uintptr_t start, size_t size, bool is_accessible);

/* In a stopped world. */
bool mapped_holds(uintptr_t address);
