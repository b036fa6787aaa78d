#include "os/backing.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/call.h"
#include "os/file.h"
#include "os/memory.h"
#include "os/path.h"
#include "os/porter.h"

static const char *file_path;
static struct stat identity;

static bool is_ours(int directory, const char *path, int flags) {
    struct stat status = {0};
    return os_call(newfstatat, directory, path, &status, flags) == 0 &&
           status.st_dev == identity.st_dev && status.st_ino == identity.st_ino;
}

static bool is_at_its_path(void) { return is_ours(AT_FDCWD, file_path, AT_SYMLINK_NOFOLLOW); }

int os_backing_create(const char *path) {
    long descriptor = os_path_open_new(path);
    int error = (int)-descriptor;
    if (error == ENOENT) descriptor = os_porter_ask(PORTER_TALLY);
    if (descriptor < 0) return error;
    file_path = path;
    os_call(fcntl, descriptor, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK});
    os_file_close(KEPT_BACKING);
    if (os_call(fstat, os_file_keep(KEPT_BACKING, descriptor), &identity) == 0) return 0;
    os_call(unlinkat, AT_FDCWD, path, 0);
    return EMFILE;
}

bool os_backing_hold(void) {
    if (os_file_descriptor(KEPT_BACKING) >= 0) return true;
    enum { FLAGS = O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK };
    int descriptor =
        os_file_keep(KEPT_BACKING, is_at_its_path() ? os_call(openat, AT_FDCWD, file_path, FLAGS)
                                                    : os_porter_ask(PORTER_TALLY));
    if (is_ours(descriptor, "", AT_EMPTY_PATH)) return true;
    os_file_close(KEPT_BACKING);
    return false;
}

bool os_backing_write(size_t offset, const void *bytes, size_t length) {
    int descriptor = os_backing_hold() ? os_file_descriptor(KEPT_BACKING) : -1;
    return os_size_is_allowed(offset + length) &&
           os_call(lseek, descriptor, offset, SEEK_SET) >= 0 &&
           os_write_whole(descriptor, bytes, length) == 0;
}

static bool move_over(uintptr_t from, uintptr_t to, size_t size) {
    if (os_call(mremap, from, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, to) == (long)to)
        return true;
    os_memory_unmap(from, size);
    return false;
}

/* Writing the bytes first gives them room on the disk, for want of which a store would fault. And
 * a file system may refuse the mapping, which must then not have replaced anything. */
bool os_backing_take(enum area_name name, size_t offset) {
    uintptr_t start = (uintptr_t)os_area_start(name) + offset;
    size_t size = os_area_bytes_from(start);
    if (!os_backing_write(offset, (void *)start, size)) return false;
    long view = os_call(mmap, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED,
                        os_file_descriptor(KEPT_BACKING), offset);
    return view >= 0 && move_over((uintptr_t)view, start, size);
}

bool os_backing_remove(void) {
    if (is_at_its_path()) return os_call(unlinkat, AT_FDCWD, file_path, 0) == 0;
    struct stat status = {0};
    return os_call(fstat, os_file_descriptor(KEPT_BACKING), &status) != 0 || !status.st_nlink;
}

const int *os_backing_claim(void) {
    int *claim = os_area_grow(AREA_BACKING_CLAIM, sizeof *claim);
    if (!claim || os_call(madvise, claim, PAGE_BYTES, MADV_WIPEONFORK) != 0) return NULL;
    *claim = 1;
    return claim;
}

struct range os_backing_copy(enum area_name name) {
    size_t size = os_area_bytes_from((uintptr_t)os_area_start(name));
    long copy = os_call(mmap, 0, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (copy < 0) return (struct range){0};
    memcpy((void *)copy, os_area_start(name), size);
    return (struct range){(uintptr_t)copy, (uintptr_t)copy + size};
}

bool os_backing_replace(enum area_name name, struct range copy) {
    return copy.start &&
           move_over(copy.start, (uintptr_t)os_area_start(name), copy.end - copy.start);
}
