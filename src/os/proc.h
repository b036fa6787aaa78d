/* This process's files in /proc. Only one thread at a time may use them.
 *
 * They are reached through the calling thread's own directory, because /proc/self goes blank when
 * the main thread exits; and through a kept descriptor, which outlasts chroot. */
#ifndef TENURE_OS_PROC_H
#define TENURE_OS_PROC_H

#include "base/bits.h"

/* The directory of threads, or -1. */
int os_proc_threads(void);

/* Drops the descriptor, which after fork describes the parent. */
void os_proc_forget(void);

/* `name` is relative to the calling thread's directory. These two return -errno on failure. */
long os_proc_open(const char *name);
long os_proc_read_link(const char *name, char *target, size_t capacity);

/* The whole file, terminated, valid until AREA_FILE_TEXT is next used. NULL on failure, with the
 * cause in *error if that is not NULL. */
const char *os_proc_read(const char *name, int *error);

#endif
