/* Descriptors in somebody else's process. The program may close any of ours and reuse its number,
 * so each is known by its inode and checked before use. */
#ifndef TENURE_OS_FILE_H
#define TENURE_OS_FILE_H

#include "base/bits.h"

/* A zeroed one is closed. */
struct kept_file {
    int descriptor;
    uint64_t device, inode;
};

/* Only remembers which file the descriptor is now. It is not 0, and stays the program's. */
bool os_file_recognise(struct kept_file *file, int descriptor);

/* Keeps a copy of the descriptor, at a number far from those that the program is using. */
int os_file_keep_copy(struct kept_file *file, int descriptor);

/* The same, closing the original. A negative one is passed through as -1. */
int os_file_keep(struct kept_file *file, long descriptor);

/* Returns -1 if the file is closed, or the program has taken its number. */
int os_file_descriptor(struct kept_file *file);

void os_file_close(struct kept_file *file);

/* Makes a path of a directory, which may be empty, and a name in which %p is the process ID.
 * Returns its length. */
size_t os_file_expand_name(char *path, size_t capacity, const char *directory, const char *name);

#endif
