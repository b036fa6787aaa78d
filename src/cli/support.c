#include "cli/support.h"

#include <err.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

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

char *shell_quoted(const char *text) {
    static const char quote[] = "'\\''";
    char *word = zeroed(strlen(text) + 1, sizeof quote), *end = stpcpy(word, "'");
    for (; *text; text++) end = *text == '\'' ? stpcpy(end, quote) : mempcpy(end, text, 1);
    *end = '\'';
    return word;
}

void *zeroed(size_t count, size_t size) { return allocated(calloc(count ? count : 1, size)); }

void *with_room(void *array, size_t count, size_t size) {
    /* The capacity is the next power of two, so that it need not be stored. */
    if (count & (count - 1)) return array;
    return allocated(reallocarray(array, count ? 2 * count : 1, size));
}

FILE *output_open(const char *path) {
    FILE *stream = strcmp(path, "-") == 0 ? stdout : fopen(path, "we");
    if (!stream) err(EXIT_TROUBLE, "cannot write %s", path);
    return stream;
}

void output_close(FILE *stream, const char *name) {
    if (ferror(stream) || fclose(stream)) err(EXIT_TROUBLE, "cannot write %s", name);
}
