/* bench-misuse NAME records what the allocator does about one faulty call to free. Without a name
 * it lists the faults. A child makes the call, so that this process exits 0 whatever happens. */
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common.h"

enum { SMALL = 48, MEDIUM = 8 * KB, LARGE = MB, PATIENCE_SECONDS = 10 };

enum stage { BEFORE_CALL, IN_CALL, AFTER_CALL };

/* Each makes the correct calls that lead up to the fault, and returns the pointer not to free. */
typedef void *preparation(void *a, void *b);

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): the faults are the subject */
static void *freed_here(void *a, void *b) {
    void *volatile stale = a; /* or the compiler warns */
    free(a);
    free(b);
    return stale;
}

static pthread_barrier_t freed;

/* It stays alive, since a thread that exits hands back what it has cached. */
static void *free_and_stay(void *block) {
    free(block);
    pthread_barrier_wait(&freed);
    pause();
    return NULL;
}

static void *freed_elsewhere(void *a, void *b) {
    pthread_barrier_init(&freed, NULL, 2);
    thread_start(free_and_stay, a);
    pthread_barrier_wait(&freed);
    free(b);
    return a;
}

static void *interior(void *a, void *b) {
    free(b);
    return (char *)a + 16;
}

static void misuse(preparation *prepare, size_t size, volatile enum stage *stage) {
    /* The blocks have live neighbours, as they would in a real heap. */
    void *blocks[256];
    for (size_t i = 0; i < 8; i++) blocks[i] = filled_block_new(size, i);
    void *faulty = prepare(blocks[2], blocks[5]);
    *stage = IN_CALL;
    free(faulty);
    *stage = AFTER_CALL;
    /* Enough further calls for a check that waits until a block is reused or leaves a cache. */
    for (size_t round = 0; round < 4; round++) {
        for (size_t i = 0; i < COUNT_OF(blocks); i++) blocks[i] = block_new(size, i);
        for (size_t i = 0; i < COUNT_OF(blocks); i++) free(blocks[i]);
    }
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */

static const char *outcome(int status, enum stage stage) {
    if (stage == BEFORE_CALL) errx(EXIT_FAILURE, "the child ended before the faulty call");
    if (status == 0) return "not-stopped";
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM) return "hangs";
    if (WIFSIGNALED(status) && WTERMSIG(status) != SIGABRT) return "crashes";
    return stage == IN_CALL ? "stopped" : "stopped-later";
}

int main(int argc, char **argv) {
    static const struct fault {
        const char *name;
        preparation *prepare;
        size_t size;
    } faults[] = {
        {"double-free-small", freed_here, SMALL},
        {"double-free-medium", freed_here, MEDIUM},
        {"double-free-large", freed_here, LARGE},
        {"two-thread-free-small", freed_elsewhere, SMALL},
        {"two-thread-free-medium", freed_elsewhere, MEDIUM},
        {"two-thread-free-large", freed_elsewhere, LARGE},
        {"interior-free-small", interior, SMALL},
        {"interior-free-medium", interior, MEDIUM},
        {"interior-free-large", interior, LARGE},
    };
    const struct fault *fault = CHOOSE_WORKLOAD(argc, argv, faults);
    volatile enum stage *stage =
        mmap(NULL, sizeof *stage, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (stage == MAP_FAILED) err(EXIT_FAILURE, "cannot map shared memory");
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
        dup2(open("/dev/null", O_WRONLY), STDERR_FILENO); /* each allocator has its own words */
        alarm(PATIENCE_SECONDS);
        misuse(fault->prepare, fault->size, stage);
        _exit(EXIT_SUCCESS);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0) err(EXIT_FAILURE, "cannot run a child");
    record("outcome=%s", outcome(status, *stage));
    return EXIT_SUCCESS;
}
