/* Releasing part of a transparent huge page lowers RSS and PSS, but frees nothing until the kernel
 * splits the page. This counts those parts, from the physical pages behind each address. */
#ifndef TENURE_BENCH_STRANDED_H
#define TENURE_BENCH_STRANDED_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Physical pages are shown only to root, with CAP_SYS_ADMIN. */
bool stranded_is_visible(void);

/* The bytes that none of the processes maps, in the huge pages of which they map some. */
size_t stranded_bytes(const pid_t processes[], size_t count);

#endif
