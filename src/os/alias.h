/* Several addresses for one physical page.
 *
 * The page lives in a memory file that is never written again, and each address maps it privately.
 * So a write, by the program, the kernel or a forked child, goes to a copy that only its own
 * address and process see. The kernel frees the file when its last mapping has gone. */
#pragma once

#include "os/cpu.h"

/* Returns a descriptor, or -1. The world must be stopped until it is closed again. */
int os_alias_file_new(const void *pages, size_t size);
void os_alias_file_close(int file);

/* Puts a part of the file, which holds `contents`, in place of these pages. A file of -1 puts
 * ordinary memory back: a copy of `contents`, or zeros if that is NULL. On failure the pages hold
 * either what they did, or `contents`. */
bool os_alias_replace(uintptr_t start, size_t size, int file, size_t offset, const void *contents);
