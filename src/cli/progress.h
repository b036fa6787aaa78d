/* One line of progress on standard error, if that is a terminal. */
#ifndef TENURE_CLI_PROGRESS_H
#define TENURE_CLI_PROGRESS_H

#include <stddef.h>

__attribute__((format(printf, 1, 2))) void progress_show(const char *format, ...);

/* For each turn of a loop; only a long loop shows anything. */
void progress_count(const char *activity, size_t done, size_t total);

void progress_clear(void);

#endif
