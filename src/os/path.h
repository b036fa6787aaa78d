/* Files that Tenure makes by name. */
#pragma once

#include "base/bits.h"

/* Stores the working directory in PATH_MAX bytes, or nothing but a terminator. */
void os_working_directory(char *path);

/* Makes a path of a directory, which may be empty, and a name in which %p is the process ID.
 * Returns its length. */
size_t os_path_expand(char *path, size_t capacity, const char *directory, const char *name);

/* Returns 0 or an errno value. */
int os_write_whole(long descriptor, const char *bytes, size_t length);

/* Makes a new file, whole or not at all, that only its owner can read. Returns 0 or an errno value.
 */
int os_path_create(const char *path, const void *bytes, size_t length);

/* The same, but empty. Returns its descriptor or -errno. */
long os_path_open_new(const char *path);

/* A file that grows past its limit raises a signal, which would change how the program ends. */
bool os_size_is_allowed(size_t bytes);

/* Renames a file, unless that would replace something other than a regular file. */
bool os_path_replace(const char *from, const char *to);
