#include "gc/log.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "base/text.h"
#include "os/call.h"
#include "os/file.h"
#include "os/message.h"

static const char *pattern;
static BULKY char directory[PATH_MAX];
static struct kept_file file;

static int descriptor(void) {
    if (!pattern || os_file_descriptor(&file) >= 0) return pattern ? file.descriptor : -1;
    static BULKY char path[2 * PATH_MAX];
    os_file_expand_name(path, sizeof path, directory, pattern);
    long opened = os_call(openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (opened < 0) {
        os_warn("cannot open the log %s: %s", path, strerrordesc_np((int)-opened));
        pattern = NULL;
    }
    return os_file_keep(&file, opened);
}

void log_open(const char *name) {
    if (!*name) return;
    pattern = name;
    if (*name != '/') os_call(getcwd, directory, sizeof directory);
    descriptor();
}

void log_reopen(void) {
    if (pattern && strstr(pattern, "%p")) os_file_close(&file);
}

void log_line(const char *format, ...) {
    int log = descriptor();
    if (log < 0) return;
    char line[256];
    va_list arguments;
    va_start(arguments, format);
    size_t length = text_vformat(line, sizeof line, format, arguments);
    va_end(arguments);
    line[length++] = '\n';
    os_write_quietly(log, line, length);
}
