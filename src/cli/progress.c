#include "cli/progress.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

enum { TURNS_PER_UPDATE = 1000 };

static bool is_shown;

void progress_clear(void) {
    if (is_shown) fputs("\r\033[K", stderr);
    is_shown = false;
}

void progress_show(const char *format, ...) {
    if (!isatty(STDERR_FILENO)) return;
    progress_clear();
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    is_shown = true;
}

void progress_count(const char *activity, size_t done, size_t total) {
    if (done && done % TURNS_PER_UPDATE == 0)
        progress_show("tenure: %s: %zu of %zu", activity, done, total);
}
