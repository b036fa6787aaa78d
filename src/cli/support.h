/* Allocation for a short-lived program: running out of memory ends it. */
#ifndef TENURE_CLI_SUPPORT_H
#define TENURE_CLI_SUPPORT_H

/* As in env(1), so that they stand apart from the statuses of the command being run. */
enum { EXIT_TROUBLE = 125, EXIT_CANNOT_EXECUTE = 126, EXIT_NOT_FOUND = 127 };

__attribute__((returns_nonnull)) void *allocated(void *result);

/* Returns a new string. */
__attribute__((format(printf, 1, 2), returns_nonnull)) char *formatted(const char *format, ...);

#endif
