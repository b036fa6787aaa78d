/* Where Tenure's memory lives.
 *
 * Nothing is reserved. The heap grows upward from a random base in a part of the address space
 * that the kernel fills last, and below it lie the areas: tables and buffers that each have room to
 * grow in place. Areas are never scanned as roots. */
#pragma once

#include "os/memory.h"

#define OS_HEAP_ROOM (8192 * GIB)

enum area_name {
    AREA_IDENTITY,
    AREA_FILTERS,
    AREA_THREADS,
    AREA_MAPPINGS,
    AREA_FILE_TEXT,
    AREA_ADDED_ROOTS,
    AREA_HELD_VALUES,
    AREA_CAPTURE,
    AREA_UNCOPIED,
    AREA_MARKING_BOARD,
    AREA_INSPECTING_BOARD,
    AREA_SIDE_STACKS,
    AREA_MARKERS,
    AREA_LAYOUTS,
    AREA_WATCHES,
    AREA_WATCH_AGES,
    AREA_WATCHED_LAYOUTS,
    AREA_HANDLES,
    AREA_HANDLE_AGES,
    AREA_MERGE_TABLES,
    AREA_MERGE_WORK,
    AREA_MODULES,
    AREA_RULES,
    AREA_RECIPES,
    AREA_FRAMES,
    AREA_FRAME_BUCKETS,
    AREA_TALLY,
    AREA_TALLY_PLACES,
    AREA_BACKING_CLAIM,
    AREA_MAPPED,
    AREA_HIDDEN_SITES,
    AREA_QUARANTINE,
    AREA_SCRATCH,
    AREA_DEAD_RANGES,
    AREA_ROOTS_FOUND,
    AREA_STRINGS,
    AREA_SNAPSHOT,
    AREA_LAST_SNAPSHOT,
    /* Every process maps these, and side by side they share a page table. */
    AREA_CLASSES,
    AREA_SLOT_TESTS,
    AREA_CHUNKS,
    AREA_METADATA, /* last, because it has far more room than the others */
    AREA_COUNT
};

/* Chooses the addresses and returns the heap's base, which is aligned for huge pages. */
uintptr_t os_areas_place(void);

void *os_area_start(enum area_name name);

/* Makes sure that the area's first `size` bytes are mapped, and returns its start, or NULL. New
 * bytes are zero. Each area's owner keeps two threads from growing it at once. */
void *os_area_grow(enum area_name name, size_t size);

/* The same for an area that is not mapped, as memory that a child will share. */
void *os_area_share(enum area_name name, size_t size);

/* How many more bytes this thread may add to the areas. It starts with no limit. */
INTERNAL THREAD_LOCAL size_t os_areas_allowance;

/* os_memory_map, for which Tenure's own tables give way at the limit on locked memory. If that is
 * not enough, the result is OS_NO_MEMORY. */
enum os_map_result os_areas_map_beside(uintptr_t start, size_t size);

/* Unmaps all of it, or failing that zeroes it. */
void os_area_clear(enum area_name name);

/* The bytes from `address` to the end of the area that holds it, or 0 if none does. */
size_t os_area_bytes_from(uintptr_t address);

size_t os_areas_mapped_bytes(void);
