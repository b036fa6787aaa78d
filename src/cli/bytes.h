/* The whole contents of a file or a connection. */
#ifndef TENURE_CLI_BYTES_H
#define TENURE_CLI_BYTES_H

#include <stdbool.h>
#include <stddef.h>

struct bytes {
    char *data; /* followed by a zero */
    size_t size;
};

/* These return false with errno set. */
bool bytes_read(struct bytes *bytes, int descriptor);
/* Adds to what has been read, until there are `limit` bytes in all. */
bool bytes_read_more(struct bytes *bytes, int descriptor, size_t limit);
bool bytes_read_file(struct bytes *bytes, const char *path);

/* Writes a file with mode 0600, which appears only when it is whole. */
bool bytes_write_private(struct bytes bytes, const char *path);

#endif
