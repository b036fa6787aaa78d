/* holder STEP...: takes these steps in order, and then waits to be ended. Sizes are in MiB. */
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { MIB = 1 << 20 };

static char *held;
static size_t held_size;
static char **steps;

static void hold(size_t size, int flags, int file) {
    held_size = size;
    held = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, file, 0);
    if (held == MAP_FAILED) abort();
    memset(held, 1, size);
}

/* One file at four addresses. */
static void alias(size_t size) {
    int file = memfd_create("alias", 0);
    if (ftruncate(file, (off_t)size)) abort();
    for (int i = 0; i < 4; i++) hold(size, MAP_SHARED, file);
}

/* As Tenure leaves merged pages: in a file, with no page table that leads to them. */
static void merge(size_t size) {
    int file = memfd_create("tenure-merged", 0);
    if (ftruncate(file, (off_t)size)) abort();
    hold(size, MAP_SHARED, file);
    madvise(held, size, MADV_DONTNEED);
    close(file);
}

static void serve(struct sockaddr *address, socklen_t size) {
    int listener = socket(address->sa_family, SOCK_STREAM, 0);
    if (bind(listener, address, size) || listen(listener, 1)) abort();
}

static void mark(const char *name) {
    FILE *file = fopen(name, "a");
    if (!file) abort();
    fprintf(file, "%d\n", getpid());
    fclose(file);
}

static void crash(int number) {
    (void)number;
    abort();
}

static void fork_idlers(size_t count) {
    for (size_t i = 0; i < count; i++)
        if (fork() == 0)
            for (;;) pause();
}

/* The child marks the file, and stays in its parent's memory. */
static void borrow(const char *name) {
    /* NOLINTBEGIN(clang-analyzer-*fork) */
    if (vfork()) return;
    mark(name);
    for (;;) pause();
    /* NOLINTEND(clang-analyzer-*fork) */
}

static void *take_steps(void *unused) {
    while (*steps) {
        char *value = *steps++;
        const char *step = strsep(&value, "=");
        const char *name = value ? value : "";
        size_t number = strtoul(name, NULL, 10);
        pthread_t thread;
        if (!strcmp(step, "hold")) hold(number * MIB, MAP_PRIVATE | MAP_ANONYMOUS, -1);
        if (!strcmp(step, "malloc")) held = memset(malloc(number * MIB), 1, number * MIB);
        if (!strcmp(step, "alias")) alias(number * MIB);
        if (!strcmp(step, "merge")) merge(number * MIB);
        if (!strcmp(step, "drop")) munmap(held, held_size);
        if (!strcmp(step, "fork")) fork_idlers(number);
        if (!strcmp(step, "vfork")) borrow(name);
        if (!strcmp(step, "daemon") && daemon(1, 1)) abort();
        if (!strcmp(step, "fragile")) signal(SIGTERM, crash);
        if (!strcmp(step, "mark")) mark(name);
        if (!strcmp(step, "unix"))
            serve((struct sockaddr *)&(struct sockaddr_un){.sun_family = AF_UNIX},
                  sizeof(sa_family_t));
        if (!strcmp(step, "tcp"))
            serve((struct sockaddr *)&(struct sockaddr_in){.sin_family = AF_INET,
                                                           .sin_addr = {htonl(INADDR_LOOPBACK)}},
                  sizeof(struct sockaddr_in));
        if (!strcmp(step, "thread") && !pthread_create(&thread, NULL, take_steps, NULL))
            pthread_exit(NULL);
        if (!strcmp(step, "spin"))
            for (;;) getppid();
    }
    for (;;) pause();
    return unused;
}

int main(int argc, char **argv) {
    (void)argc;
    steps = argv + 1;
    take_steps(NULL);
}
