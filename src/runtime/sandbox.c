#include "runtime/sandbox.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "merge/idle.h"
#include "os/child.h"
#include "os/filter.h"
#include "os/page_probe.h"
#include "os/proc.h"
#include "profile/counts.h"
#include "profile/store_file.h"
#include "runtime/fatal_signals.h"
#include "runtime/requests.h"
#include "runtime/runtime.h"
#include "world/pause.h"

struct call {
    long number;
    const long *arguments;
    long (*make)(long, const long[6]);
    int error; /* errno as the program is to find it */
};

static long make_call(struct call *call) {
    errno = call->error;
    long result = call->make(call->number, call->arguments);
    call->error = errno;
    return result;
}

static bool installs_filter(long number, const long arguments[6]) {
    if (number == SYS_prctl) return (int)arguments[0] == PR_SET_SECCOMP;
    return number == SYS_seccomp && (unsigned)arguments[0] <= SECCOMP_SET_MODE_FILTER;
}

bool sandbox_is_call(long number, const long arguments[6]) {
    return installs_filter(number, arguments) || number == SYS_chroot || number == SYS_pivot_root ||
           number == SYS_setns ||
           (number == SYS_unshare && arguments[0] & CLONE_NEWPID && arguments[0] & CLONE_NEWNS);
}

/* While there is still time, puts away whatever would lead to a forbidden call; or brings it back.
 */
static void adapt_to_filters(void) {
    bool is_barred = LOAD(os_filter_bars_pauses);
    if (!pause_is_enabled()) return;
    merge_idle_stop();
    requests_show_sign();
    fatal_signals_review();
    if (is_barred) os_proc_close();
    STORE(runtime_may_stop, !is_barred);
}

static long install_filter(struct call *call) {
    const long *arguments = call->arguments;
    bool is_prctl = call->number == SYS_prctl;
    bool is_strict = is_prctl ? arguments[1] == SECCOMP_MODE_STRICT
                              : (unsigned)arguments[0] == SECCOMP_SET_MODE_STRICT;
    unsigned long flags = is_prctl ? 0 : (unsigned long)arguments[1];
    bool is_probe = is_strict && !is_prctl && ((unsigned)flags || arguments[2]); /* libseccomp's */
    if (is_probe || !os_filter_stage((const void *)arguments[2], is_strict)) return make_call(call);
    adapt_to_filters();
    os_filter_enforce(flags & SECCOMP_FILTER_FLAG_TSYNC);
    long result = make_call(call);
    /* Any other positive result is a thread that could not be given the filter. */
    bool is_installed = !result || (result > 0 && flags & SECCOMP_FILTER_FLAG_NEW_LISTENER);
    os_filter_settle(is_installed);
    if (!is_installed) adapt_to_filters();
    return result;
}

static long change_root(struct call *call) {
    if (!pause_is_enabled()) return make_call(call);
    /* A child is about to cover /proc with one in which this process does not appear. */
    if (call->number == SYS_unshare) {
        long result = make_call(call);
        if (result == 0) os_proc_seal();
        return result;
    }
    if (counts_try_lock()) {
        store_file_hold();
        counts_unlock();
    }
    if (call->number == SYS_setns) {
        os_proc_release(true);
        return make_call(call);
    }
    if (process_options.compact) os_mapping_limit();
    os_proc_seal();
    long result = make_call(call);
    /* A whole /proc shows more, and is there if the call failed or the new root has one. */
    if (os_thread_count(-1)) os_proc_close();
    return result;
}

/* After _Fork or a bare clone the lock may be that of a thread that was left behind. */
static bool has_lost_lock_holder(enum os_identity identity) {
    if (LOAD(pause_lock.state) == LOCK_FREE) return false;
    size_t threads = os_thread_count(-1);
    return threads == 1 || (!threads && identity == OS_FORKED);
}

/* Manual mode makes its claim only now. */
void sandbox_expect_borrower(void) {
    if (os_identity_can_be_told() || LOAD(os_filter_is_set)) return;
    runtime_mode();
    os_identity_claim();
}

long sandbox_call(long number, const long arguments[6], long (*make)(long, const long[6])) {
    if (!os_has_thread_storage()) return make(number, arguments);
    struct call call = {number, arguments, make, errno};
    runtime_mode();
    /* What a vfork child does to itself is none of its parent's business. */
    pause_is_possible(); /* It learns of a filter that no wrapper saw. */
    enum os_identity identity = os_identity_can_be_told() ? os_identity() : OS_CLAIMED;
    if (identity == OS_BORROWER) {
        if (installs_filter(number, arguments)) os_filter_note_borrower();
        return make_call(&call);
    }
    if (identity == OS_FORKED) pause_adopt_process();

    /* A handler that interrupted the allocator may hold the lock already. */
    bool takes_lock = !os_thread.critical_depth;
    if (takes_lock && has_lost_lock_holder(identity)) lock_release_stoppable(&pause_lock);
    if (takes_lock) pause_lock_acquire();
    os_children_end();
    long result = installs_filter(number, arguments) ? install_filter(&call) : change_root(&call);
    if (takes_lock) pause_lock_release();
    merge_idle_resume();
    errno = call.error;
    return result;
}
