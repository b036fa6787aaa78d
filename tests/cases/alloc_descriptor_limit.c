/* Under the usual limit every descriptor is the program's to open, in a forked child too. */
#include "case.h"

enum { USUAL_LIMIT = 1024 };

static void require_all_free(void) {
    struct rlimit limit;
    MUST(getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur == USUAL_LIMIT);
    for (int fd = STDERR_FILENO + 1; fd < USUAL_LIMIT; fd++)
        REQUIRE(fcntl(fd, F_GETFD) < 0, "descriptor %d is open", fd);
}

int main(int argc, char **argv) {
    if (argc == 1) {
        struct rlimit limit;
        MUST(getrlimit(RLIMIT_NOFILE, &limit) == 0);
        skip_unless(limit.rlim_max >= 2L * USUAL_LIMIT);
        MUST(setrlimit(RLIMIT_NOFILE, &(struct rlimit){USUAL_LIMIT, limit.rlim_max}) == 0);
        closefrom(STDERR_FILENO + 1);
        MUST(execl("/proc/self/exe", argv[0], "limited", (char *)NULL) == 0);
    }
    collect(OLDEST);
    require_all_free();
    pid_t child = fork();
    require_all_free();
    if (child) MUST(reap(child) == 0);
}
