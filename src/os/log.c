#include "os/log.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "base/text.h"
#include "os/call.h"
#include "os/file.h"
#include "os/lock.h"
#include "os/message.h"
#include "os/path.h"

static const char *pattern;
static BULKY char directory[PATH_MAX];
static struct lock lock;

static int descriptor(void) {
    if (!pattern) return -1;
    enum kept_file file = strstr(pattern, "%p") ? KEPT_OWN_LOG : KEPT_SHARED_LOG;
    int kept = os_file_descriptor(file);
    if (kept >= 0) return kept;
    static BULKY char path[2 * PATH_MAX];
    os_path_expand(path, sizeof path, directory, pattern);
    long opened = os_call(openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (opened < 0) {
        os_warn("cannot open the log %s: %s", path, strerrordesc_np((int)-opened));
        STORE(pattern, NULL);
    }
    return os_file_keep(file, opened);
}

void log_open(const char *name) {
    if (!*name) return;
    pattern = name;
    if (*name != '/') os_working_directory(directory);
    descriptor();
}

void log_line(const char *format, ...) {
    if (!LOAD(pattern)) return;
    char line[256];
    va_list arguments;
    va_start(arguments, format);
    size_t length = text_vformat(line, sizeof line, format, arguments);
    va_end(arguments);
    line[length++] = '\n';
    lock_acquire(&lock);
    os_write_quietly(descriptor(), line, length);
    lock_release(&lock);
}
