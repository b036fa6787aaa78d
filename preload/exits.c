/* The ways of ending that run no exit handler, and must still give audit mode's report. */
#include <stdlib.h>
#include <unistd.h>

#include "runtime/ending.h"
#include "runtime/next.h"
#include "runtime/runtime.h"

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
EXPORT void _exit(int status) {
    ending_report(CAUSE_IMMEDIATE_EXIT, status, NULL);
    NEXT(_exit)(status);
    __builtin_unreachable();
}

EXPORT void _Exit(int status) { _exit(status); }
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

EXPORT void quick_exit(int status) {
    ending_note_quick_exit(status);
    NEXT(quick_exit)(status);
    __builtin_unreachable();
}
