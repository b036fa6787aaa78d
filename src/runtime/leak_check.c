#include "runtime/leak_check.h"

#include <errno.h>

#include "audit/snapshot.h"
#include "os/helper.h"
#include "os/message.h"
#include "os/process.h"
#include "runtime/finalizer_thread.h"
#include "world/pause.h"

struct check {
    struct snapshot snapshot;
    int descriptor; /* of its bytes, if anything is lost */
};

static size_t lost_blocks(const struct snapshot *snapshot) {
    return snapshot->totals.kinds[LEAK_DEFINITE].blocks +
           snapshot->totals.kinds[LEAK_INDIRECT].blocks;
}

static void examine(const ucontext_t *caller, void *argument) {
    struct check *check = argument;
    struct snapshot *snapshot = &check->snapshot;
    snapshot_take(caller, snapshot);
    if (lost_blocks(snapshot) && snapshot->length)
        check->descriptor = os_helper_input(os_area_start(snapshot->area), snapshot->length);
    os_area_clear(snapshot->area);
}

/* Suppressions and the report need names, which only the tenure program can find. */
static bool judge(const struct check *check) {
    const char *command = os_environment_value("TENURE_REPORT_COMMAND=");
    int status = os_helper_run(command ? command : "tenure report",
                               "-q --error-exitcode=23 /dev/stdin", check->descriptor);
    if (status == 0 || status == LEAK_CHECK_STATUS) return status != 0;
    os_warn(
        "%zu blocks are lost; stacks and suppressions need tenure report, which could not be run",
        lost_blocks(&check->snapshot));
    return true;
}

bool leak_check_run(void) {
    int program_errno = errno;
    struct check check = {
        {.cause = CAUSE_INSPECT, .area = AREA_SNAPSHOT, .own_thread = finalizer_thread_id()}, -1};
    if (os_thread.critical_depth || !pause_try(examine, &check, PAUSE_WAIT_FOR_EVER))
        check.snapshot.failure = "the process cannot pause now";
    if (check.snapshot.failure) os_warn("cannot check for leaks: %s", check.snapshot.failure);
    bool has_leaks = lost_blocks(&check.snapshot) && judge(&check);
    errno = program_errno;
    return has_leaks;
}
