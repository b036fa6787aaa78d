/* Calls with which a program confines itself (runtime/sandbox.h). The wrapper of syscall sees the
 * rest, and those that the C library has no function for. */
#include <sched.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/child.h"
#include "os/cpu.h"
#include "os/next.h"
#include "runtime/runtime.h"
#include "runtime/sandbox.h"

/* In the C library, but in none of its headers. */
int pivot_root(const char *root, const char *old_root);

static long pass_on(long number, const long argument[6]) {
    if (number == SYS_chroot) return NEXT(chroot)((const char *)argument[0]);
    if (number == SYS_setns) return NEXT(setns)((int)argument[0], (int)argument[1]);
    if (number == SYS_unshare) return NEXT(unshare)((int)argument[0]);
    if (number == SYS_pivot_root)
        return NEXT(pivot_root)((const char *)argument[0], (const char *)argument[1]);
    return NEXT(prctl)((int)argument[0], argument[1], argument[2], argument[3], argument[4]);
}

EXPORT int chroot(const char *root) {
    return (int)sandbox_call(SYS_chroot, (long[6]){(long)root}, pass_on);
}

EXPORT int pivot_root(const char *root, const char *old_root) {
    return (int)sandbox_call(SYS_pivot_root, (long[6]){(long)root, (long)old_root}, pass_on);
}

EXPORT int setns(int descriptor, int kinds) {
    return (int)sandbox_call(SYS_setns, (long[6]){descriptor, kinds}, pass_on);
}

EXPORT int unshare(int kinds) {
    const long argument[6] = {kinds};
    return (int)(sandbox_is_call(SYS_unshare, argument)
                     ? sandbox_call(SYS_unshare, argument, pass_on)
                     : pass_on(SYS_unshare, argument));
}

/* Like glibc's, it passes on four more arguments however many there were. */
EXPORT int prctl(int option, ...) {
    long argument[6] = {option};
    va_list list;
    va_start(list, option);
    for (size_t index = 1; index <= 4; index++) argument[index] = va_arg(list, long);
    va_end(list);
    return (int)(sandbox_is_call(SYS_prctl, argument) ? sandbox_call(SYS_prctl, argument, pass_on)
                                                      : pass_on(SYS_prctl, argument));
}

/* A replica would keep what the program gives up. */
#define DROPS_PRIVILEGE(name)              \
    CPU_DETOUR(name) {                     \
        os_children_end();                 \
        return next_function(NEXT_##name); \
    }

DROPS_PRIVILEGE(setuid)
DROPS_PRIVILEGE(setgid)
DROPS_PRIVILEGE(setreuid)
DROPS_PRIVILEGE(setregid)
DROPS_PRIVILEGE(setresuid)
DROPS_PRIVILEGE(setresgid)
DROPS_PRIVILEGE(capset)
