#include "os/log.h"
#include "os/blame.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "os/call.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/lock.h"
#include "os/message.h"
#include "os/path.h"
#include "os/process.h"
#include "os/streams.h"

static const char *pattern;
static BULKY char directory[PATH_MAX], path[2 * PATH_MAX];
static struct lock lock;
static enum kept_file file;
static int stream; /* used in place of that file, unless it is 0 */
static int opener; /* the process that `path` was made for */

static bool is_open_as(int descriptor, const struct stat *named) {
    struct stat status = {0};
    return os_call(fstat, descriptor, &status) == 0 && status.st_dev == named->st_dev &&
           status.st_ino == named->st_ino;
}

static void make_path(void) {
    os_path_expand(path, sizeof path, directory, pattern);
    opener = os_process_id();
}

/* A name such as /dev/stderr means the program's own stream. Opening it would keep its reader
 * waiting, and opening it later could find another file. */
static bool use_standard_stream(void) {
    struct stat named = {0};
    if (os_call(newfstatat, AT_FDCWD, path, &named, AT_SYMLINK_NOFOLLOW) != 0 ||
        S_ISREG(named.st_mode) || os_call(newfstatat, AT_FDCWD, path, &named, 0) != 0)
        return false;
    for (int each = STDOUT_FILENO; each <= STDERR_FILENO; each++)
        if (is_open_as(each, &named)) stream = each;
    if (stream) os_stream_keep(stream);
    return stream;
}

static bool is_this_log(int descriptor) {
    struct stat named = {0};
    long flags = os_call(fcntl, descriptor, F_GETFL);
    if ((flags & (O_ACCMODE | O_APPEND)) != (O_WRONLY | O_APPEND)) return false;
    long result = os_call(newfstatat, AT_FDCWD, path, &named, 0);
    if (result != -EACCES) return result == 0 && is_open_as(descriptor, &named);
    /* The directory is closed to us, so the links that lead there cannot be followed either. */
    static BULKY char target[PATH_MAX];
    char link[OS_FILE_LINK_BYTES];
    os_file_link(link, descriptor);
    long length = os_call(readlinkat, AT_FDCWD, link, target, sizeof target - 1);
    target[length < 0 ? 0 : length] = '\0';
    return text_equals(basename(target), basename(path));
}

static int descriptor(void) {
    if (!pattern) return -1;
    if (stream) return os_stream(stream);
    int kept = os_file_descriptor(file);
    if (kept >= 0) return kept;
    make_path();
    long opened = os_call(openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (opened < 0) {
        char what[256];
        text_format(what, sizeof what, "cannot open the log %s", path);
        os_warn_of_loss(what, os_blame((int)-opened, strerrordesc_np((int)-opened)));
        STORE(pattern, NULL);
    }
    return os_file_keep(file, opened);
}

void log_open(const char *name) {
    if (!*name) return;
    pattern = name;
    file = strstr(name, "%p") ? KEPT_OWN_LOG : KEPT_SHARED_LOG;
    if (*name != '/') os_working_directory(directory);
    make_path();
    if (!use_standard_stream() && os_file_inherit(file, is_this_log) < 0) descriptor();
}

/* Without privileges there is nothing to lose, and a child that never logs leaves no file. */
void log_open_in_child(void) {
    if (file == KEPT_OWN_LOG && os_call(geteuid) == 0) descriptor();
}

void log_line(const char *format, ...) {
    if (!LOAD(pattern)) return;
    char line[256];
    va_list arguments;
    va_start(arguments, format);
    size_t length = text_vformat(line, sizeof line, format, arguments);
    va_end(arguments);
    /* Last, so that a line still starts with what it is about. */
    size_t now = os_time_on(CLOCK_REALTIME) / MILLISECOND;
    length += text_format(line + length, sizeof line - length, " time=%zu.%zu%zu%zu", now / 1000,
                          now / 100 % 10, now / 10 % 10, now % 10);
    line[length++] = '\n';
    lock_acquire(&lock);
    os_write_quietly(descriptor(), line, length);
    lock_release(&lock);
}

static bool variable_holds(char *const *environment, const char *prefix, const char *text) {
    for (; environment && *environment; environment++)
        if (text_starts_with(*environment, prefix)) return strstr(*environment, text);
    return false;
}

void log_before_exec(char *const *environment, bool is_same_process) {
    const char *name = LOAD(pattern);
    int kept = name ? os_file_peek(file) : -1;
    if (kept < 0) return;
    /* faccessat judges by the real IDs, and without the capabilities that exec takes away. */
    bool is_needed = (file == KEPT_SHARED_LOG || (is_same_process && opener == os_process_id())) &&
                     variable_holds(environment, "LD_PRELOAD=", "libtenure") &&
                     variable_holds(environment, "TENURE_OPTIONS=", name) &&
                     os_call(faccessat, AT_FDCWD, path, W_OK) == -EACCES;
    os_call(fcntl, kept, F_SETFD, is_needed ? 0 : FD_CLOEXEC);
}
