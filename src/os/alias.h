/* Several addresses for one physical page.
 *
 * The page lives in a memory file that is never written again, and each address maps it privately.
 * So a write, by the program, the kernel or a forked child, goes to a copy that only its own
 * address and process see. The kernel frees the file when its last mapping has gone. */
#pragma once

#include "os/cpu.h"

#define OS_ALIAS_FILE_NAME "tenure-merged"

/* Returns a descriptor, or -1. The world must be stopped until it is closed again. */
int os_alias_file_new(const void *pages, size_t size);
void os_alias_file_close(int file);

/* Maps all of the file, or returns 0. Pages that nothing has read would otherwise be missing from
 * the process's memory figures. Unlike reading them in the heap, this adds no work to fork. */
uintptr_t os_alias_anchor(int file, size_t size);

/* Maps a part of the file at any address. Returns NULL on failure. */
char *os_alias_view(int file, size_t offset, size_t size);

/* Moves a view in place of these pages, in such a way that core dumps will hold it. On failure the
 * view is gone, and the pages hold either what they did, or what it did. */
bool os_alias_install(char *view, uintptr_t start, size_t size, bool is_written);

/* Puts fresh ordinary memory in place of these pages, or else leaves them as they were. */
bool os_alias_restore(uintptr_t start, size_t size);
