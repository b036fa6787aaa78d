/* The ways of ending. Those that run no exit handler must still give audit mode's report. */
#include <stdlib.h>
#include <unistd.h>

#include "os/child.h"
#include "os/cpu.h"
#include "os/next.h"
#include "os/streams.h"
#include "runtime/ending.h"
#include "runtime/runtime.h"

/* A frame of ours would count among the program's roots. */
CPU_DETOUR(exit) {
    os_streams_hold();
    return NEXT(exit);
}

EXPORT void _exit(int status) {
    ending_report(CAUSE_IMMEDIATE_EXIT, status, NULL);
    os_children_end();
    NEXT(_exit)(status);
    __builtin_unreachable();
}

EXPORT void _Exit(int status) { _exit(status); }

EXPORT void quick_exit(int status) {
    os_streams_hold();
    ending_note_quick_exit(status);
    NEXT(quick_exit)(status);
    __builtin_unreachable();
}
