/* Reading a process's files in /proc. */
#ifndef TENURE_BENCH_PROC_H
#define TENURE_BENCH_PROC_H

#include <stdio.h>
#include <string.h>
#include <sys/types.h>

#include "common.h"

static inline FILE *open_proc(pid_t process, const char *name) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", process, name);
    FILE *file = fopen(path, "re");
    if (!file) err(EXIT_FAILURE, "cannot read %s", path);
    return file;
}

/* 0 if the line has another label. */
static inline size_t field_bytes(const char *line, const char *label) {
    size_t length = strlen(label);
    return strncmp(line, label, length) == 0 ? strtoul(line + length, NULL, 10) * KB : 0;
}

#endif
