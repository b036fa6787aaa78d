/* Address space and pages. Every address and size here is a multiple of PAGE_BYTES. */
#pragma once

#include "os/cpu.h"

/* Ends the process if its pages are of another size, as they can be under an emulator. */
void os_memory_check_page_size(void);

enum os_map_result { OS_MAPPED, OS_NO_MEMORY, OS_OCCUPIED, OS_OVER_LOCK_LIMIT };

/* Maps zeroed private memory exactly here, replacing nothing. */
enum os_map_result os_memory_map(uintptr_t start, size_t size);
/* Left to itself, a kernel may make 2 MB resident for one touched byte. What os_memory_map makes of
 * that size or more is advised against it. */
bool os_memory_advise_huge(uintptr_t start, size_t size, bool wanted);
/* Maps the range afresh, with no advice either way. Failure is harmless. */
void os_memory_map_neutral(uintptr_t start, size_t size);
bool os_memory_unmap(uintptr_t start, size_t size);

/* Gives pages back, so that they read as zero. Fails on locked memory. */
bool os_memory_release(uintptr_t start, size_t size);

/* Faults the pages in with one call, which is a quarter cheaper, if the kernel can. */
void os_memory_populate(uintptr_t start, size_t size);

/* A call that replaces memory may clear the range and then fail. If so this maps it afresh and
 * returns true, or else aborts. */
bool os_memory_repair(uintptr_t start, size_t size);

/* Moves as many of the leading pages as it can to `to`, without copying them, and returns their
 * bytes. That much of `from` is left unmapped; all of `to` stays mapped. */
size_t os_memory_move(uintptr_t from, uintptr_t to, size_t size);

/* Whether a word can be read here, which may be any address. Makes a system call. */
bool os_memory_is_readable(uintptr_t address);

/* Faults in one untouched huge page now. Fails if the kernel has no huge pages. */
bool os_memory_fault_huge_page(uintptr_t start);

/* Until a huge page is split, the kernel keeps the parts of it that have been given back. */
void os_memory_split_huge_page(uintptr_t page);

/* Maps blank private pages over whatever is there, for a child that will write few of them. */
bool os_memory_replace(uintptr_t start, size_t size);

/* Copies small pages into one huge one, if the kernel can. Their contents stay. */
void os_memory_join_huge_page(uintptr_t start);
