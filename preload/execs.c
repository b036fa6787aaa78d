/* The calls that start a program, which may need the log and must not leave a tally or a replica
 * behind. The C library's call one another without passing a wrapper. */
#include <unistd.h>

#include "os/child.h"
#include "os/cpu.h"
#include "os/log.h"
#include "os/next.h"
#include "runtime/ending.h"

#define STARTS(name, environment, is_same_process)     \
    CPU_DETOUR(name) {                                 \
        log_before_exec(environment, is_same_process); \
        if (is_same_process) ending_before_exec();     \
        if (is_same_process) os_children_end();        \
        return next_function(NEXT_##name);             \
    }

static char *const *after_arguments(const struct cpu_call *call) {
    size_t index = 1;
    while (cpu_call_word(call, index)) index++;
    return cpu_call_word(call, index + 1);
}

STARTS(execl, environ, true)
STARTS(execlp, environ, true)
STARTS(execv, environ, true)
STARTS(execvp, environ, true)
STARTS(execle, after_arguments(call), true)
STARTS(execve, cpu_call_word(call, 2), true)
STARTS(execvpe, cpu_call_word(call, 2), true)
STARTS(fexecve, cpu_call_word(call, 2), true)
STARTS(execveat, cpu_call_word(call, 3), true)

STARTS(posix_spawn, cpu_call_word(call, 5), false)
STARTS(posix_spawnp, cpu_call_word(call, 5), false)
STARTS(system, environ, false)
STARTS(popen, environ, false)
