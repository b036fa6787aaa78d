#include "cli/support.h"

#include <err.h>
#include <errno.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

void output_check(const char *path) {
    if (!path || strcmp(path, "-") == 0) return;
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (!exists && (errno != ENOENT || !*path || path[strlen(path) - 1] == '/'))
        err(EXIT_TROUBLE, "cannot write %s", path);
    if (exists && S_ISDIR(status.st_mode))
        errx(EXIT_TROUBLE, "cannot write %s: it is a directory", path);
    char *copy = formatted("%s", path);
    if (eaccess(exists ? path : dirname(copy), W_OK)) err(EXIT_TROUBLE, "cannot write %s", path);
    free(copy);
}

/* An output stays in memory until it is whole, since making it can take long, or fail. */
struct draft {
    char *path, *text;
    size_t size;
    FILE *buffer;
};

static ssize_t add_to_draft(void *cookie, const char *text, size_t size) {
    return (ssize_t)fwrite(text, 1, size, ((struct draft *)cookie)->buffer);
}

static int save_draft(void *cookie) {
    struct draft *draft = cookie;
    FILE *file = fclose(draft->buffer) ? NULL : fopen(draft->path, "we");
    bool is_saved = file && fwrite(draft->text, 1, draft->size, file) == draft->size;
    if (file && fclose(file)) is_saved = false;
    free(draft->text);
    free(draft->path);
    free(draft);
    return is_saved ? 0 : EOF;
}

FILE *output_open(const char *path) {
    if (strcmp(path, "-") == 0) return stdout;
    struct draft *draft = zeroed(1, sizeof *draft);
    draft->path = formatted("%s", path);
    draft->buffer = allocated(open_memstream(&draft->text, &draft->size));
    return allocated(fopencookie(
        draft, "w", (cookie_io_functions_t){.write = add_to_draft, .close = save_draft}));
}

void output_close(FILE *stream, const char *name) {
    if (ferror(stream) || fclose(stream)) err(EXIT_TROUBLE, "cannot write %s", name);
}
