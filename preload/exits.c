/* The ways of ending that run no exit handler, and must still give audit mode's report. */
#include <stdlib.h>
#include <unistd.h>

#include "os/next.h"
#include "runtime/ending.h"
#include "runtime/runtime.h"

EXPORT void _exit(int status) {
    ending_report(CAUSE_IMMEDIATE_EXIT, status, NULL);
    NEXT(_exit)(status);
    __builtin_unreachable();
}

EXPORT void _Exit(int status) { _exit(status); }

EXPORT void quick_exit(int status) {
    ending_note_quick_exit(status);
    NEXT(quick_exit)(status);
    __builtin_unreachable();
}
