/* A program with one thread may change its namespaces, and is collected there as before. */
#include "everyday.h"
#include <sched.h>
#include <sys/syscall.h>

/* Asked without the preload. */
static bool kernel_allows_namespaces(void) {
    pid_t child = fork();
    if (!child) {
        close(STDERR_FILENO);
        _exit(execlp("env", "env", "-i", "unshare", "-Umpf", "true", (char *)NULL));
    }
    return reap(child) == 0;
}

static void unshared_descriptors_really_close(void) {
    int ends[2];
    MUST(pipe2(ends, O_NONBLOCK) == 0 && unshare(CLONE_FILES) == 0 && close(ends[1]) == 0);
    REQUIRE(read(ends[0], &(char){0}, 1) == 0, "another thread keeps a closed pipe open");
}

int main(void) {
    skip_unless(syscall(SYS_unshare, 0) == 0); /* which a container's filter refuses */
    unshared_descriptors_really_close();
    skip_unless(kernel_allows_namespaces());
    long threads = status_number("Threads:");
    MUST(unshare(CLONE_NEWUSER) == 0 && syscall(SYS_unshare, CLONE_NEWNS) == 0);
    int mounts = open("/proc/self/ns/mnt", O_RDONLY);
    for (int round = 0; round < 200; round++)
        MUST(setns(mounts, CLONE_NEWNS) == 0 && syscall(SYS_setns, mounts, CLONE_NEWNS) == 0);
    MUST(setns(-1, 0) == -1 && errno == EBADF);
    MUST(status_number("Threads:") == threads);
    churn_with_everyday_roots();

    /* From here on no thread can be started. */
    MUST(unshare(CLONE_NEWPID) == 0);
    churn(GARBAGE / 2);
}
