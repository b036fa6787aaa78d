/* Keeps a file's contents within reach after it is deleted, by a mapping that cannot be read. That
 * takes no descriptor, and no memory. */
#pragma once

#include "base/bits.h"

struct os_file_image {
    uintptr_t start;
    size_t bytes;
    uint64_t device, inode;
};

/* Fails unless it is a regular file of at most `limit` bytes. */
bool os_image_map(struct os_file_image *image, const char *path, size_t limit);

bool os_image_is_at(const struct os_file_image *image, const char *path);

/* Makes it readable, or not. The first fails if the file has been cut short. */
bool os_image_open(const struct os_file_image *image);
void os_image_close(const struct os_file_image *image);

/* Stores, in PATH_MAX bytes, the path of the file whose mapping is exactly this range. */
bool os_mapped_path(char *path, uintptr_t start, uintptr_t end);

/* Finds a function that the program does not export, by the symbol table in its file. */
void *os_program_function(const char *name);
