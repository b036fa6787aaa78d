/* As setpriv does, a program gives up its user ID but keeps the capability to change its groups.
 * glibc aborts if it finds a thread that has not. */
#include "everyday.h"
#include <grp.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static void hold_only(unsigned effective) {
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct sets[2] = {{effective, 1 << CAP_SETGID, 0}};
    MUST(syscall(SYS_capset, &header, sets) == 0);
}

int main(void) {
    skip_unless(geteuid() == 0 && prctl(PR_SET_KEEPCAPS, 1) == 0 && setuid(NOBODY) == 0);
    hold_only(1 << CAP_SETGID);
    MUST(setresgid(NOBODY, NOBODY, NOBODY) == 0);
    hold_only(0);
    MUST(setgroups(0, NULL) == -1 && errno == EPERM);
    churn_with_everyday_roots();
}
