/* Threads fork, spawn and exec while collections stop the world. No child inherits a held lock,
 * and no stop signal outlives an exec, where it would kill the new program. */
#include "case.h"
#include <spawn.h>

static char *const true_command[] = {(char *)"true", NULL};

static void collect_and_exit(void) {
    void *volatile block = new_block();
    collect(OLDEST);
    check_block(block, "the stack of a forked child");
    _exit(0);
}

/* Without the library, so that the new program has no handler for a late signal. */
static void exec_in_a_storm(void) {
    start_storm();
    usleep(1000 + getpid() % 16 * 100);
    execvpe(true_command[0], true_command, (char *[]){NULL});
    die("exec failed (errno %d)", errno);
}

static void fork_into(void (*run)(void), const char *job) {
    pid_t child = fork();
    MUST(child >= 0);
    if (child == 0) run();
    int status = reap(child);
    REQUIRE(status == 0, "a child that was to %s ended with status %#x", job, status);
}

static void *start_processes(void *unused) {
    void *volatile block = new_block();
    for (int round = 0; round < 20 || storm_is_young(); round++) {
        fork_into(collect_and_exit, "collect");
        fork_into(exec_in_a_storm, "exec");
        pid_t child;
        MUST(posix_spawnp(&child, true_command[0], NULL, NULL, true_command, environ) == 0);
        MUST(reap(child) == 0);
        MUST(execv("/no/such/program", true_command) < 0 && errno == ENOENT);
    }
    check_block(block, "a thread that starts processes");
    return unused;
}

int main(void) {
    start_storm();
    pthread_t other = start_thread(start_processes, NULL);
    start_processes(NULL);
    join(other);
    end_storm();
}
