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

size_t choose_workload(int argc, char **argv, const char *const *names, size_t count,
                       size_t stride) {
    if (argc > 2) errx(EXIT_FAILURE, "expected one workload, or none to list them");
    for (size_t i = 0; i < count; i++) {
        const char *name = names[i * stride / sizeof *names];
        if (argc < 2)
            puts(name);
        else if (strcmp(argv[1], name) == 0)
            return i;
    }
    if (argc == 2) errx(EXIT_FAILURE, "unknown workload '%s'; give none to list them", argv[1]);
    exit(EXIT_SUCCESS);
}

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

uint64_t carry_on_quietly(size_t seconds, uint64_t *random) {
    enum { TICKS_PER_SECOND = 100, BATCHES_PER_TICK = 20, BATCH = 50 };
    uint64_t checksum = 0;
    for (size_t tick = 0; tick < seconds * TICKS_PER_SECOND; tick++) {
        for (size_t batch = 0; batch < BATCHES_PER_TICK; batch++) {
            void *blocks[BATCH];
            for (size_t i = 0; i < BATCH; i++)
                blocks[i] = block_new(random_between(random, 16, 2000), i);
            for (size_t i = 0; i < BATCH; i++) checksum += block_retire(blocks[i]);
        }
        if (tick % TICKS_PER_SECOND == 0)
            checksum += block_retire(filled_block_new(200 * KB, tick));
        usleep(1000000 / TICKS_PER_SECOND);
    }
    return checksum;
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
