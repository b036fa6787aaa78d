/* A FUSE file system of one file, whose record only the kernel's file handle leads to. libfuse does
 * the same with each open directory. Every look-up leaks. */
#define FUSE_USE_VERSION 31
#include <fuse.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RECORD_BYTES = 64 };

static void *volatile leaked;

static int get_attributes(const char *path, struct stat *status, struct fuse_file_info *file) {
    (void)file;
    for (size_t size = 16; size < 4096; size += 16) leaked = memset(malloc(size), '?', size);
    bool is_root = strcmp(path, "/") == 0;
    *status = (struct stat){.st_mode = is_root ? S_IFDIR | 0555 : S_IFREG | 0444,
                            .st_nlink = 1,
                            .st_size = RECORD_BYTES};
    return 0;
}

static int list(const char *path, void *entries, fuse_fill_dir_t add, off_t offset,
                struct fuse_file_info *file, enum fuse_readdir_flags flags) {
    (void)path, (void)offset, (void)file, (void)flags;
    return add(entries, "entry", NULL, 0, 0);
}

static int open_file(const char *path, struct fuse_file_info *file) {
    char *record = calloc(1, RECORD_BYTES);
    snprintf(record, RECORD_BYTES, "the record of %s", path);
    file->fh = (uintptr_t)record;
    file->direct_io = 1;
    return 0;
}

static int read_file(const char *path, char *bytes, size_t size, off_t offset,
                     struct fuse_file_info *file) {
    (void)path;
    size_t length =
        offset ? 0 : strnlen((char *)file->fh, size < RECORD_BYTES ? size : RECORD_BYTES);
    memcpy(bytes, (char *)file->fh, length);
    return (int)length;
}

int main(int argc, char **argv) {
    static const struct fuse_operations operations = {
        .getattr = get_attributes, .readdir = list, .open = open_file, .read = read_file};
    return fuse_main(argc, argv, &operations, NULL);
}
