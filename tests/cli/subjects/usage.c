/* Uses the heap in ways that leave nothing behind, with sizes that tell the sites apart. */
#define _GNU_SOURCE
#include <alloca.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

enum { MB = 1 << 20, SPIKE_BLOCKS = 20000, THREADS = 4 };

static void *volatile sink, *volatile table;
static char unseen[32 * MB];
static void *blocks[THREADS][SPIKE_BLOCKS];

static NOINLINE void keep_table(void) { table = malloc(70000); }

static NOINLINE void fill(void **spike) {
    for (int i = 0; i < SPIKE_BLOCKS; i++) spike[i] = malloc(1000);
}

static NOINLINE void empty(void **spike) {
    for (int i = 0; i < SPIKE_BLOCKS; i++) free(spike[i]);
}

static NOINLINE void churn(void) {
    for (int i = 0; i < 5000; i++) free(sink = malloc(24));
}

static NOINLINE void top_off(void) { free(sink = malloc(333)); }

static NOINLINE void lose_large(void) {
    for (int i = 0; i < 10; i++) sink = malloc(MB);
}

static NOINLINE void grow(void) {
    void *buffer = NULL;
    for (volatile size_t size = 16; size <= 8 * MB; size *= 2) buffer = realloc(buffer, size);
    sink = realloc(buffer, (size_t)1 << 60);
    free(buffer);
}

static NOINLINE char *map(size_t size, int protection) {
    return sink = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static NOINLINE void map_and_trim(void) {
    char *start = memset(map(8 * MB, PROT_READ | PROT_WRITE), 1, 8 * MB);
    munmap(start + MB, 2 * MB - 1);
    munmap(start + 1, MB);
}

static NOINLINE void map_and_grow(void) {
    sink = mremap(map(MB, PROT_READ), MB, 3 * MB, MREMAP_MAYMOVE);
    mremap(sink, 3 * MB, (size_t)1 << 60, 0);
}

static NOINLINE void reserve_and_commit(void) {
    char *start = map(100 * MB, PROT_NONE);
    for (int page = 0; page < 256; page++) mprotect(start + page * 4096, 4096, PROT_READ);
}

static pthread_barrier_t barrier;

static void *work(void *spike) {
    fill(spike);
    pthread_barrier_wait(&barrier);
    empty(blocks[((void *(*)[SPIKE_BLOCKS])spike - blocks + 1) % THREADS]);
    return NULL;
}

static void use_threads(void) {
    pthread_t threads[THREADS];
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, work, blocks[i]);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

/* Many sites, sizes and orders of freeing. */
static NOINLINE void *from_site(unsigned path, size_t size) {
    if (path < 2) return sink = malloc(size);
    if (path & 1) return sink = from_site(path / 2, size);
    sink = from_site(path / 2, size + 1);
    return table = sink;
}

static void shuffle(void) {
    for (int i = 0; i < 30000; i++) {
        void **block = &blocks[0][rand() % 2000];
        size_t size = 1 + rand() % (rand() % 200 ? 300 : 100000);
        if (*block && rand() % 4 == 0) {
            *block = realloc(*block, size);
        } else {
            free(*block);
            *block = from_site(rand() % 256, size);
        }
    }
}

/* Half of the small blocks are lost, and the others are in a list. */
static NOINLINE void outgrow(size_t megabytes) {
    for (size_t i = 0; i < megabytes * MB / 256; i++) {
        void **node = malloc(120);
        *node = table;
        table = node;
        sink = memset(malloc(112), 1, 112);
    }
}

static NOINLINE void take_at_once(size_t size, size_t touched) {
    blocks[1][0] = memset(malloc(size), 1, touched);
}

/* Two stacks that end at one depth. The return addresses of the first stay where they were, inside
 * a frame of the second, so that only frame pointers tell the two apart. */
static NOINLINE void wrapper(void) { free(sink = malloc(41)); }

static NOINLINE void inner(size_t bytes) {
    table = alloca(bytes);
    free(sink = malloc(40));
    wrapper();
}

static NOINLINE void first_outer(size_t bytes) {
    table = alloca(bytes);
    inner(4096 - bytes);
}

static NOINLINE void second_outer(size_t bytes) {
    table = alloca(bytes);
    inner(4096 - bytes);
    table = NULL;
}

static NOINLINE void vary_frames(void) {
    for (volatile int i = 0; i < 2000; i++) {
        void (*volatile outer)(size_t) = i < 1000 ? first_outer : second_outer;
        outer(i < 1000 ? 3072 : 1024);
    }
}

/* Whether any descriptor leads to the old root, to all of /proc, or through a link of it. */
static int has_way_out(void) {
    const char *const paths[] = {"../../../../etc", "../../../uptime", "../exe", "../root/."};
    for (int descriptor = 0; descriptor < 1100; descriptor++)
        for (int i = 0; i < 4; i++)
            if (faccessat(descriptor, paths[i], F_OK, 0) == 0) return 1;
    return 0;
}

static void *idle(void *unused) {
    for (;;) pause();
    return unused;
}

/* The child goes on when the function returns. */
static void fork_and_wait(pid_t child) {
    if (!child) return;
    waitpid(child, NULL, 0);
    raise(SIGKILL);
}

/* Each letter of the argument is a step. */
int main(int count, char **arguments) {
    for (const char *step = arguments[1]; *step; step++) {
        if (*step == 'k') keep_table();
        if (*step == 'f') fill(blocks[0]);
        if (*step == 'e') empty(blocks[0]);
        if (*step == 'o') top_off();
        if (*step == 'c') churn();
        if (*step == 'l') lose_large();
        if (*step == 'g') grow();
        if (*step == 'm') map_and_trim(), map_and_grow(), reserve_and_commit();
        if (*step == 't') use_threads();
        if (*step == 's') shuffle();
        if (*step == 'u') outgrow(16);
        if (*step == 'a') take_at_once(200 * MB, 0);
        if (*step == 'A') take_at_once(200 * MB, 200 * MB);
        if (*step == 'b') memset(sink = unseen, 1, sizeof unseen);
        if (*step == 'v') vary_frames();
        if (*step == 'r') free(blocks[1][0]);
        if (*step == 'i') pthread_create(&(pthread_t){0}, NULL, idle, NULL);
        if (*step == 'W' && has_way_out()) return 1;
        if (*step == 'w') usleep(150 * 1000);
        if (*step == 'F') fork_and_wait(fork());
        if (*step == 'R') fork_and_wait(_Fork());
        if (*step == 'K') raise(SIGKILL);
        if (*step == 'J' && (chroot("jail") || chdir("/") || setuid(65534))) return 1;
        if (*step == 'D') closefrom(3);
        if (*step == 'E') execv(arguments[count - 1], arguments + count - 1);
        if (*step == 'P' && write(1, "ready\n", 6)) pause();
    }
    return 0;
}
