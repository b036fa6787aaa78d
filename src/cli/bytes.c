#include "cli/bytes.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/support.h"

enum { FIRST_CAPACITY = 1 << 16 };

bool bytes_read_more(struct bytes *bytes, int descriptor, size_t limit) {
    size_t capacity = bytes->size;
    ssize_t length;
    do {
        if (bytes->size == capacity) {
            capacity = capacity < FIRST_CAPACITY ? FIRST_CAPACITY : 2 * capacity;
            bytes->data = allocated(realloc(bytes->data, capacity + 1));
        }
        length = read(descriptor, bytes->data + bytes->size,
                      (capacity < limit ? capacity : limit) - bytes->size);
        if (length > 0) bytes->size += (size_t)length;
    } while (length > 0);
    bytes->data[bytes->size] = '\0';
    return length == 0;
}

bool bytes_read(struct bytes *bytes, int descriptor) {
    *bytes = (struct bytes){0};
    return bytes_read_more(bytes, descriptor, SIZE_MAX);
}

bool bytes_read_file(struct bytes *bytes, const char *path) {
    *bytes = (struct bytes){0};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    bool complete = bytes_read(bytes, file);
    close(file);
    return complete;
}

static bool write_and_close(struct bytes bytes, FILE *stream) {
    if (!stream) return false;
    bool written = fwrite(bytes.data, 1, bytes.size, stream) == bytes.size;
    return fclose(stream) == 0 && written;
}

bool bytes_write_private(struct bytes bytes, const char *path) {
    /* A device or a link, such as /dev/stdout, must not be replaced. */
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        int file = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
        return file >= 0 && write_and_close(bytes, fdopen(file, "w"));
    }
    char *temporary = formatted("%s.tmpXXXXXX", path);
    int file = mkostemp(temporary, O_CLOEXEC);
    bool written =
        file >= 0 && write_and_close(bytes, fdopen(file, "w")) && rename(temporary, path) == 0;
    int error = errno;
    if (file >= 0 && !written) unlink(temporary);
    free(temporary);
    errno = error;
    return written;
}
