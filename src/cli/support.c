#include "cli/support.h"

#include <err.h>
#include <stdarg.h>
#include <stdio.h>

void *allocated(void *result) {
    if (!result) errx(EXIT_TROUBLE, "out of memory");
    return result;
}

char *formatted(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return allocated(length < 0 ? NULL : text);
}
