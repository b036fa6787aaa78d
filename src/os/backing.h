/* A file behind an area, so that what the area holds outlasts the process. There is one such file.
 * The caller keeps two threads from using it at once. */
#pragma once

#include "os/area.h"

/* Makes a new file that only its owner can read, and holds a lock on it for as long as it is
 * mapped. The path must last. Returns 0 or an errno value. */
int os_backing_create(const char *path);

/* Opens it again if the program has closed it. */
bool os_backing_hold(void);

/* Moves the area's bytes from `offset` on to the same place in the file. A store that another
 * thread makes to them meanwhile may be lost. */
bool os_backing_take(enum area_name name, size_t offset);

/* For bytes past those that are mapped. */
bool os_backing_write(size_t offset, const void *bytes, size_t length);

/* Returns whether it is gone. It stays mapped. */
bool os_backing_remove(void);

/* Returns a word that is 1, and in any forked child 0; or NULL. */
const int *os_backing_claim(void);

/* A child would share the area with its parent, so it needs a copy from before the fork. */
struct range os_backing_copy(enum area_name name);
bool os_backing_replace(enum area_name name, struct range copy);
