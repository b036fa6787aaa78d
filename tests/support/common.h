/* Helpers for every test that runs on the library. None of them allocates unless that is its job.
 */
#ifndef TESTS_SUPPORT_COMMON_H
#define TESTS_SUPPORT_COMMON_H

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tenure.h"

/* Tests are not linked to the library, so that they also run on glibc. There, these are NULL. */
#pragma weak tenure_collect
#pragma weak tenure_generation
#pragma weak tenure_stats
#pragma weak tenure_add_roots
#pragma weak tenure_remove_roots
#pragma weak tenure_compact
#pragma weak tenure_layout_new
#pragma weak tenure_new
#pragma weak tenure_handle_new
#pragma weak tenure_handle_get
#pragma weak tenure_handle_free
#pragma weak tenure_set_finalizer
#pragma weak tenure_wait_for_finalizers

#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#endif

#define KB 1024L
#define MB (1024 * KB)
#define PAGE (4 * KB)
#define BLOCK 256L /* size of a watched block and of each piece of garbage */

#define OLDEST (TENURE_GENERATIONS - 1)
enum { EXIT_SKIPPED = 77 };

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
#define REQUIRE(condition, ...) ((condition) ? (void)0 : die(__VA_ARGS__))
#define MUST(condition) REQUIRE(condition, "%s is false (errno %d)", #condition, errno)

/* Has a frame of its own, and leaves no value behind in its caller's registers. */
#define NOINLINE __attribute__((noipa, unused))

__attribute__((noreturn, format(printf, 1, 2))) static inline void die(const char *format, ...) {
    char line[200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line - 1, format, arguments);
    va_end(arguments);
    size_t length = strlen(line);
    line[length++] = '\n';
    (void)!write(STDERR_FILENO, line, length);
    _exit(1);
}

/* For what the machine lacks, never for what the library lacks. */
static inline void skip_unless(bool is_possible) {
    if (!is_possible) _exit(EXIT_SKIPPED);
}

/* Measurements. */

/* -1 if there is no such field. */
static inline long status_field(const char *field) {
    char text[8192] = "";
    int fd = open("/proc/thread-self/status", O_RDONLY);
    MUST(read(fd, text, sizeof text - 1) > 0 && close(fd) == 0);
    return strstr(text, field) ? atol(strstr(text, field) + strlen(field)) : -1;
}
static inline long status_number(const char *field) {
    long number = status_field(field);
    REQUIRE(number >= 0, "the status has no %s", field);
    return number;
}
static inline long rss_mb(void) { return status_number("VmRSS:") / 1024; }
/* gVisor shows no peak. */
static inline long peak_rss_mb(void) {
    long peak = status_field("VmHWM:");
    return peak < 0 ? rss_mb() : peak / 1024;
}

static inline double seconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline struct tenure_statistics statistics(void) {
    struct tenure_statistics now;
    MUST(tenure_stats && tenure_stats(&now) == 0);
    return now;
}

/* Memory. */

static inline void *touched(size_t size) {
    void *block = malloc(size);
    REQUIRE(block, "malloc(%zu) failed", size);
    return memset(block, 0xEE, size);
}

static inline void *fill(void *block, size_t size) {
    for (size_t i = 0; i < size; i++) ((unsigned char *)block)[i] = i % 251;
    return block;
}

static inline bool intact(const void *block, size_t size) {
    for (size_t i = 0; i < size; i++)
        if (((const unsigned char *)block)[i] != i % 251) return false;
    return true;
}

static inline bool is_all(const void *block, unsigned char byte, size_t size) {
    const unsigned char *bytes = block;
    return size == 0 || (bytes[0] == byte && memcmp(bytes, bytes + 1, size - 1) == 0);
}

static inline void *map_anonymous(size_t size, int sharing) {
    void *region = mmap(NULL, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
    REQUIRE(region != MAP_FAILED, "the program could not mmap %zu bytes of its own", size);
    return region;
}

static inline void *map_new_file(size_t size, int sharing) {
    char path[] = "/tmp/tenure-test-XXXXXX";
    int fd = mkstemp(path);
    MUST(fd >= 0 && unlink(path) == 0 && ftruncate(fd, (off_t)size) == 0);
    void *region = mmap(NULL, size, PROT_READ | PROT_WRITE, sharing, fd, 0);
    MUST(region != MAP_FAILED && close(fd) == 0);
    return region;
}

/* Threads and processes. */

static inline pthread_t start_thread(void *(*run)(void *), void *argument) {
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, run, argument) == 0);
    return thread;
}

static inline void *join(pthread_t thread) {
    void *result;
    MUST(pthread_join(thread, &result) == 0);
    return result;
}

static inline void await(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0) continue;
}

/* An emulator sets TEST_SLOWNESS, by which the limits that tell a hang are multiplied. */
static inline int slowed(int limit_seconds) {
    const char *factor = getenv("TEST_SLOWNESS");
    return limit_seconds * (factor ? atoi(factor) : 1);
}

/* Returns the child's wait status, having killed it if it ran for longer than this. */
static inline int reap_within(pid_t child, int limit_seconds) {
    double deadline = seconds(CLOCK_MONOTONIC) + slowed(limit_seconds);
    int status = -1;
    while (waitpid(child, &status, WNOHANG) == 0) {
        if (seconds(CLOCK_MONOTONIC) > deadline) kill(child, SIGKILL);
        usleep(500);
    }
    return status;
}
static inline int reap(pid_t child) { return reap_within(child, 5); }

/* Blocks that a collector must keep, or must not. */

static inline bool is_collect_mode(void) {
    return tenure_generation && (tenure_generation(NULL) >= 0 || errno != ENOTSUP);
}

static inline bool is_reclaimed(const void *block) {
    return tenure_generation && tenure_generation(block) < 0 && errno == EINVAL;
}

static inline void *new_block(void) { return fill(touched(BLOCK), BLOCK); }

static inline void check_block(const void *block, const char *root) {
    REQUIRE(block && !is_reclaimed(block) && intact(block, BLOCK), "lost a block held only by %s",
            root);
}

static inline void leak(long bytes, long block_size) {
    for (long leaked = 0; leaked < bytes; leaked += block_size) touched(block_size);
}

/* An address that no scanner recognises. */
static inline uintptr_t hide(const void *pointer) { return ~(uintptr_t)pointer; }

/* Opaque, or the compiler may carry the hidden form and reveal it only at its next use. */
static inline void *reveal(uintptr_t hidden) {
    void *pointer = (void *)~hidden;
    __asm__ volatile("" : "+r"(pointer));
    return pointer;
}

/* Erases stale pointers from the dead stack and the call-clobbered registers. */
__attribute__((zero_call_used_regs("all"))) NOINLINE static void scrub(void) {
    char dead_stack[32 * KB];
    explicit_bzero(dead_stack, sizeof dead_stack);
}

#endif
