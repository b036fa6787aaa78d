/* Collection needs no privilege, even in a process that has made itself undumpable. */
#include "everyday.h"
#include <grp.h>
#include <sys/prctl.h>

/* Through descriptors, because the build directory may be closed to other users. */
static void restart_as_nobody(char **argv) {
    int program = open("/proc/self/exe", O_RDONLY);
    if (tenure_collect) {
        char library[32];
        const char *path = getenv("LD_PRELOAD");
        MUST(path);
        snprintf(library, sizeof library, "/proc/self/fd/%d", open(path, O_RDONLY));
        setenv("LD_PRELOAD", library, 1);
    }
    skip_unless(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
    fexecve(program, argv, environ);
    die("could not restart as nobody (errno %d)", errno);
}

int main(int argc, char **argv) {
    (void)argc;
    if (geteuid() == 0) restart_as_nobody(argv);
    churn_with_everyday_roots();
    MUST(prctl(PR_SET_DUMPABLE, 0) == 0);
    churn_with_everyday_roots();
}
