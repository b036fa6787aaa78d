/* Allocation and output for a short-lived program: a failure ends it. */
#ifndef TENURE_CLI_SUPPORT_H
#define TENURE_CLI_SUPPORT_H

#include <stdio.h>

/* As in env(1), so that they stand apart from the statuses of the command being run. */
enum { EXIT_TROUBLE = 125, EXIT_CANNOT_EXECUTE = 126, EXIT_NOT_FOUND = 127 };

__attribute__((returns_nonnull)) void *allocated(void *result);

/* Returns a new string. */
__attribute__((format(printf, 1, 2), returns_nonnull)) char *formatted(const char *format, ...);

/* Returns a new string, which a shell reads as one word. */
__attribute__((returns_nonnull)) char *shell_quoted(const char *text);

__attribute__((returns_nonnull)) void *zeroed(size_t count, size_t size);

/* Adds an element to an array that started as NULL and has grown only in this way. The count may
 * be lowered in between. */
#define APPEND(array, count, ...) \
    ((array) = with_room(array, count, sizeof *(array)), (array)[count] = (__VA_ARGS__), (count)++)
__attribute__((returns_nonnull)) void *with_room(void *array, size_t count, size_t size);

/* For qsort: negative if a comes first in ascending order. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* Ends the program if the path, unless NULL, could not be written later. Changes no file. */
void output_check(const char *path);

/* "-" is standard output. A file keeps what it held until the stream is closed. */
__attribute__((returns_nonnull)) FILE *output_open(const char *path);
void output_close(FILE *stream, const char *name);

#endif
