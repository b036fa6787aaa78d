/* One-line messages, each written whole and without allocating. The formats are text_format's. */
#pragma once

#include <stddef.h>

/* Gives up on any error. Neither a closed pipe nor the limit on file size raises a signal. */
void os_write_quietly(int descriptor, const char *text, size_t length);

/* Prints "tenure: " and the line to standard error. */
__attribute__((format(printf, 1, 2))) void os_warn(const char *format, ...);

/* The same, and then aborts, after calling os_before_abort if that is set. */
extern void (*os_before_abort)(void);
__attribute__((format(printf, 1, 2), noreturn, cold)) void os_die(const char *format, ...);

/* For Tenure's own invariants. The caller's misuse gets a message that names the call instead. */
#define CHECK(condition)   \
    ((condition) ? (void)0 \
                 : os_die("heap check failed at %s:%d: %s", __func__, __LINE__, #condition))
