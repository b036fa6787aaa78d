/* os_call(name, arguments...) makes a system call and returns its result or -errno. */
#pragma once

#include <sys/syscall.h>

#include "os/cpu.h"

#define OS_CALL_PADDED(number, a, b, c, d, e, f, ...) \
    cpu_system_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define os_call(...) OS_CALL_PADDED(SYS_##__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
