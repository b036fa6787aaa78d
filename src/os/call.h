/* os_call(name, arguments...) makes a system call and returns its result or -errno. One that the
 * program's own seccomp filter would not let through is not made, and gives -EPERM. */
#pragma once

#include <errno.h>
#include <sys/syscall.h>

#include "os/cpu.h"
#include "os/filter.h"

ALWAYS_INLINE long os_call_number(long number, long a, long b, long c, long d, long e, long f) {
    if (UNLIKELY(LOAD(os_filter_is_set)) && os_filter_refuses(number, a, b, c, d, e, f))
        return -EPERM;
    return cpu_system_call(number, a, b, c, d, e, f);
}

#define OS_CALL_PADDED(function, number, a, b, c, d, e, f, ...) \
    function(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define os_call(...) OS_CALL_PADDED(os_call_number, SYS_##__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

/* What the filters would do with a call, the one that is being installed included. */
#define os_call_verdict(...) \
    OS_CALL_PADDED(os_filter_verdict, SYS_##__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define os_call_is_allowed(...) (os_call_verdict(__VA_ARGS__) == OS_ALLOWED)
