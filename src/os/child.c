#include "os/child.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <sched.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "os/call.h"
#include "os/clock.h"
#include "os/lock.h"
#include "os/proc.h"
#include "os/process.h"
#include "os/signals.h"

#define LOOK_INTERVAL (20 * MICROSECOND)
#define PATIENCE SECOND

enum { PARENT_GONE = SIGHUP };

static PER_PROCESS int children[CHILD_ROLE_COUNT];
static int parent_id;

_Noreturn void os_child_exit(void) {
    for (;;) os_call(exit_group, 0);
}

/* The signal also comes when only the thread that made the child has exited. */
static void exit_if_orphaned(UNUSED int signal, UNUSED siginfo_t *info, UNUSED void *context) {
    if (os_parent_id() != parent_id) os_child_exit();
}

static bool follow_parent(void) {
    struct os_signal_action action = os_signal_action(exit_if_orphaned, SA_RESTART, 0);
    os_call(setpgid, 0, 0); /* Stopped with its group, it would send SIGCHLD after all. */
    os_signals_set_mask(os_signals_block(0) & ~os_signal_bit(PARENT_GONE));
    return os_signal_exchange(PARENT_GONE, &action, NULL) &&
           os_call(prctl, PR_SET_PDEATHSIG, PARENT_GONE) == 0 && os_parent_id() == parent_id;
}

/* The table is shared until now, which spares the pause a copy of it. */
static bool close_all_but(int kept) {
    return os_call(close_range, kept + 1, ~0U, CLOSE_RANGE_UNSHARE) == 0 &&
           (kept <= 0 || os_call(close_range, 0, kept - 1, 0) == 0);
}

static void offer_to_be_killed_first(void) {
    long file = os_call(openat, AT_FDCWD, "/proc/self/oom_score_adj", O_WRONLY);
    if (file < 0) return;
    os_call(write, file, "1000", strlen("1000"));
    os_call(close, file);
}

/* After unshare the next child is the init of a new namespace, which ends when that does. */
static bool children_share_namespace(void) {
    char own[32], theirs[32];
    return os_proc_link("ns/pid", own, sizeof own) > 0 &&
           os_proc_link("ns/pid_for_children", theirs, sizeof theirs) > 0 && !strcmp(own, theirs);
}

enum os_side os_child_start(enum os_child_role role, enum kept_file kept, uint32_t *is_apart) {
    os_child_end(role);
    /* A program with a filter of its own has not planned for a child. */
    if (LOAD(os_filter_is_set) || !children_share_namespace()) return OS_NO_CHILD;
    parent_id = os_process_id();
    int descriptor = kept < KEPT_COUNT ? os_file_descriptor(kept) : -1;
    long id = os_call(clone, CLONE_FILES | CLONE_UNTRACED);
    if (id < 0) return OS_NO_CHILD;
    if (id == 0) {
        os_proc_note_program(parent_id);
        if (!close_all_but(descriptor) || !follow_parent()) os_child_exit();
        __atomic_store_n(is_apart, true, __ATOMIC_RELEASE);
        os_thread_set_name("tenure-replica");
        offer_to_be_killed_first();
        os_process_adopt_memory();

        return OS_IN_CHILD;
    }
    STORE(children[role], (int)id);
    for (uint64_t start = os_now();
         !LOAD(*is_apart) && os_child_is_running(role) && os_now() - start < PATIENCE;)
        os_sleep(LOOK_INTERVAL);
    if (LOAD(*is_apart)) return OS_IN_PARENT;
    os_child_end(role);
    return OS_NO_CHILD;
}

/* __WCLONE matches none of the program's ordinary children, even if the number has been reused. */
static bool has_not_exited(int id, int flags) {
    siginfo_t info = {0};
    long result;
    do result = os_call(waitid, P_PID, id, &info, WEXITED | __WCLONE | flags);
    while (result == -EINTR);
    return result == 0 && !info.si_pid;
}

/* A vfork child cannot see its parent's children, and must not forget them. */
bool os_child_is_running(enum os_child_role role) {
    int id = LOAD(children[role]);
    if (id && (has_not_exited(id, WNOHANG) || os_identity() == OS_BORROWER)) return true;
    STORE(children[role], 0);
    return false;
}

static void end(int id) {
    if (id && has_not_exited(id, WNOHANG) && os_call(kill, id, SIGKILL) == 0) has_not_exited(id, 0);
}

void os_child_end(enum os_child_role role) {
    end(LOAD(children[role]));
    STORE(children[role], 0);
}

void os_children_end(void) {
    for (size_t role = 0; role < CHILD_ROLE_COUNT; role++) end(LOAD(children[role]));
}
