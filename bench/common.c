#include "common.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

pthread_t thread_start(void *(*function)(void *), void *argument) {
    pthread_t thread;
    errno = pthread_create(&thread, NULL, function, argument);
    if (errno) err(EXIT_FAILURE, "cannot start a thread");
    return thread;
}

void checksum_print(uint64_t checksum) { printf("checksum %016" PRIx64 "\n", checksum); }

size_t parse_number(const char *text) {
    char *end;
    long number = strtol(text, &end, 10);
    if (end == text || *end || number < 0 || number > INT_MAX)
        errx(EXIT_FAILURE, "'%s' is not a number from 0 to %d", text, INT_MAX);
    return (size_t)number;
}

double seconds_now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

size_t resident_bytes(void) {
    char fields[128] = "";
    int file = open("/proc/self/statm", O_RDONLY);
    if (file < 0 || read(file, fields, sizeof fields - 1) <= 0)
        err(EXIT_FAILURE, "cannot read /proc/self/statm");
    close(file);
    return strtoul(fields + strcspn(fields, " "), NULL, 10) * (size_t)getpagesize();
}

static int open_records(void) {
    const char *directory = getenv("BENCH_RECORDS"), *column = getenv("TENURE_COLUMN");
    if (!directory || !column) return STDERR_FILENO;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", directory, column);
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND, 0666);
    if (file < 0) err(EXIT_FAILURE, "cannot write %s", path);
    return file;
}

void record(const char *format, ...) {
    static int file = -1;
    if (file < 0) file = open_records();
    char line[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    dprintf(file, "%s\n", line);
}
