/* Gives pages back, and clears them. The caller owns the pages and holds no lock that others need.
 */
#pragma once

#include "heap/space.h"

/* A clean stretch this long is unmapped, so that the program can use the address space itself
 * under a limit. Shorter ones stay, because each hole costs the process one of its mappings. */
#define UNMAP_BYTES (16 * MIB)

/* How many mappings the process would gain if these pages became one merged run, or else ordinary
 * memory. The second records that they have. */
ptrdiff_t pages_mappings_added(uintptr_t start, uintptr_t end, bool is_merged);
void pages_note_mapping(uintptr_t start, uintptr_t end, bool is_merged);

/* Whether restoring them would cut a merged run. Frees could use up the process's mappings in that
 * way, so such pages are left for compaction to take apart. */
bool pages_would_cut_run(uintptr_t start, uintptr_t end);

/* Puts clean ordinary memory in place of any pages that are merged or altered. Returns whether none
 * are left. */
bool pages_restore(uintptr_t start, uintptr_t end);

/* The same for all of the pages, which ends whatever the program has done to them. */
bool pages_reset(uintptr_t start, uintptr_t end);

/* Returns dirty pages to the system, but for locked ones, and gives the bytes released. None of
 * them may be merged: such a page would go back to showing its file. */
size_t pages_release(uintptr_t start, uintptr_t end);

/* Call before the chunks that the range touches may get huge pages. */
void pages_note_huge(uintptr_t start, uintptr_t end);
/* Call before replacing a part of the chunk that holds this page. */
void pages_split_huge(uintptr_t page);

/* Judges by a few samples whether the program has written all over the range. `is_readable` is
 * NULL if that is known. */
bool pages_look_filled(uintptr_t start, uintptr_t end, bool (*is_readable)(uintptr_t page));

/* Zeroes exactly this range, without making resident what the program left untouched. */
void pages_zero(uintptr_t start, uintptr_t end);
