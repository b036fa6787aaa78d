#include "os/filter.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/single_threaded.h>
#include <time.h>

#include "base/bpf.h"
#include "base/text.h"
#include "os/area.h"
#include "os/call.h"
#include "os/file.h"
#include "os/memory.h"
#include "os/process.h"
#include "os/signals.h"

bool os_filter_is_set, os_filter_bars_pauses;

/* AREA_FILTERS holds each filter after one step whose `k` is its length. */
struct rules {
    size_t steps;
    bool has_unknown;
};
static struct rules staged, enforced, installed;
static size_t count;
static bool has_counted_inherited, has_confined_borrower;

/* Whether some filter is sure to be this thread's. */
static bool binds_all, binds_all_before;
static THREAD_LOCAL bool binds_this_thread, binds_this_thread_before;

/* What glibc's malloc needs, and a message. */
static bool is_bare_need(const struct seccomp_data *call) {
    return call->nr == SYS_mmap || call->nr == SYS_munmap || call->nr == SYS_futex ||
           call->nr == SYS_write || call->nr == SYS_rt_sigprocmask ||
           (call->nr == SYS_madvise && call->args[2] == MADV_DONTNEED);
}

static enum os_verdict judge(const struct rules *rules, long number, long a, long b, long c, long d,
                             long e, long f) {
    const struct seccomp_data call = {
        (int)number,
        CPU_AUDIT_ARCHITECTURE,
        (uintptr_t)judge,
        {(uint64_t)a, (uint64_t)b, (uint64_t)c, (uint64_t)d, (uint64_t)e, (uint64_t)f}};
    if (LOAD(rules->has_unknown) && !is_bare_need(&call)) return OS_MAY_KILL;
    enum os_verdict verdict = OS_ALLOWED;
    const struct sock_filter *steps = os_area_start(AREA_FILTERS);
    size_t end = __atomic_load_n(&rules->steps, __ATOMIC_ACQUIRE);
    for (size_t at = 0; at < end; at += 1 + steps[at].k) {
        size_t length = min_size(steps[at].k, end - at - 1);
        uint32_t action = bpf_run(&steps[at + 1], length, &call) & SECCOMP_RET_ACTION_FULL;
        if (action == SECCOMP_RET_ERRNO)
            verdict = OS_FAILS;
        else if (action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG)
            return OS_MAY_KILL;
    }
    return verdict;
}

enum os_verdict os_filter_verdict(long number, long a, long b, long c, long d, long e, long f) {
    return judge(&staged, number, a, b, c, d, e, f);
}

/* One thread's filter must not leave the others without memory or locks, or with signals
 * blocked. One that allows plain memory may have been inherited, and its rules for other mappings
 * are kept. */
static bool is_vital(long number, long first_argument) {
    if (number == SYS_mmap)
        return judge(&enforced, SYS_mmap, 0, PAGE_BYTES, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != OS_ALLOWED;
    if (number == SYS_rt_sigprocmask) /* No new thread could have started without these. */
        return first_argument == SIG_BLOCK || first_argument == SIG_SETMASK;
    return number == SYS_munmap || number == SYS_futex;
}

bool os_filter_refuses(long number, long a, long b, long c, long d, long e, long f) {
    if (!LOAD(binds_all) && !binds_this_thread && is_vital(number, a)) return false;
    return judge(&enforced, number, a, b, c, d, e, f) != OS_ALLOWED;
}

/* These are the calls whose failure a pause cannot notice or get round, and those that the kernel,
 * the C library and libunwind make on its behalf. */
static bool allows_pauses(void) {
    int id = os_process_id();
    return os_call_is_allowed(getpid) && os_call_is_allowed(gettid) &&
           os_call_is_allowed(clock_gettime, CLOCK_MONOTONIC) &&
           os_call_is_allowed(futex, &id, FUTEX_WAIT_PRIVATE) &&
           os_call_is_allowed(futex, &id, FUTEX_WAKE_PRIVATE) &&
           os_call_is_allowed(mmap, 0, PAGE_BYTES, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS, -1) &&
           os_call_is_allowed(rt_sigprocmask, SIG_BLOCK, &id) &&
           os_call_is_allowed(rt_sigprocmask, SIG_SETMASK, &id) &&
           os_call_is_allowed(rt_sigaction, OS_STOP_SIGNAL, &id) &&
           os_call_is_allowed(rt_tgsigqueueinfo, id, id, OS_STOP_SIGNAL) &&
           os_call_is_allowed(rt_sigreturn) && os_call_is_allowed(rt_sigpending) &&
           os_call_is_allowed(sigaltstack) &&
           os_call_is_allowed(openat, AT_FDCWD, &id, O_RDONLY | O_CLOEXEC) &&
           os_call_is_allowed(fstat, id) && os_call_is_allowed(read, id) &&
           os_call_is_allowed(close, id);
}

bool os_filter_allows_threads(void) {
    enum {
        FLAGS = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SYSVSEM | CLONE_SIGHAND | CLONE_THREAD |
                CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID
    };
    static const short calls[] = {SYS_clone3,   SYS_rseq,           SYS_set_robust_list,
                                  SYS_mprotect, SYS_rt_sigprocmask, SYS_exit};
    for (size_t index = 0; index < COUNT_OF(calls); index++)
        if (os_filter_verdict(calls[index], 0, 0, 0, 0, 0, 0) == OS_MAY_KILL) return false;
    return os_call_verdict(clone, FLAGS) != OS_MAY_KILL;
}

size_t os_filter_count(void) { return count; }

static bool is_readable(const void *start, size_t size) {
    /* Where the question may not be asked, the program is taken at its word. */
    if (!os_call_is_allowed(rt_sigprocmask, -1)) return start != NULL;
    uintptr_t first = (uintptr_t)start;
    for (uintptr_t at = first; at - first < size; at = align_up(at + 1, PAGE_BYTES))
        if (!os_memory_is_readable(align_down(at, sizeof(uint64_t)))) return false;
    return true;
}

/* A server may give each of its threads the same filter, for ever. */
static bool is_known(const struct sock_fprog *filter) {
    const struct sock_filter *steps = os_area_start(AREA_FILTERS);
    for (size_t at = 0; at < staged.steps; at += 1 + steps[at].k)
        if (steps[at].k == filter->len &&
            !memcmp(&steps[at + 1], filter->filter, filter->len * sizeof *steps))
            return true;
    return false;
}

static void copy(const struct sock_fprog *filter) {
    size_t end = staged.steps + 1 + filter->len;
    struct sock_filter *steps = os_area_grow(AREA_FILTERS, end * sizeof *steps);
    if (!steps) {
        STORE(staged.has_unknown, true);
        return;
    }
    steps[staged.steps].k = filter->len;
    memcpy(&steps[staged.steps + 1], filter->filter, filter->len * sizeof *steps);
    __atomic_store_n(&staged.steps, end, __ATOMIC_RELEASE);
}

bool os_filter_stage(const void *program, bool is_strict) {
    struct sock_filter strict[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL)};
    const struct sock_fprog *filter =
        is_strict ? &(struct sock_fprog){COUNT_OF(strict), strict} : program;
    if (!is_readable(filter, sizeof *filter) || !filter->len || filter->len > BPF_MAXINSNS ||
        !is_readable(filter->filter, filter->len * sizeof *filter->filter))
        return false;
    if (!is_known(filter)) copy(filter);
    count++;
    STORE(os_filter_bars_pauses, !allows_pauses());
    return true;
}

static void assign(struct rules *to, const struct rules *from) {
    __atomic_store_n(&to->steps, from->steps, __ATOMIC_RELEASE);
    STORE(to->has_unknown, from->has_unknown);
}

/* Before the kernel does, since the filter may reach other threads at once. */
void os_filter_enforce(bool reaches_all_threads) {
    binds_all_before = binds_all;
    binds_this_thread_before = binds_this_thread;
    STORE(binds_all, binds_all || reaches_all_threads || __libc_single_threaded);
    binds_this_thread = true;
    assign(&enforced, &staged);
    __atomic_store_n(&os_filter_is_set, true, __ATOMIC_SEQ_CST);
}

void os_filter_settle(bool is_installed) {
    if (is_installed) {
        installed = staged;
        return;
    }
    count--;
    assign(&staged, &installed);
    assign(&enforced, &installed);
    STORE(binds_all, binds_all_before);
    binds_this_thread = binds_this_thread_before;
    STORE(os_filter_bars_pauses, !allows_pauses());
}

/* The main thread's count, with one call: any may be the one that kills. So the descriptor is known
 * by what it reads, and not by its inode. Before Linux 5.9 there is only the mode. */
static bool read_count(int descriptor, uint64_t *filters) {
    char *buffer = os_area_start(AREA_FILE_TEXT);
    size_t capacity = os_area_bytes_from((uintptr_t)buffer);
    long length =
        descriptor > 0 && capacity ? os_call(pread64, descriptor, buffer, capacity - 1) : 0;
    if (length <= 0) return false;
    buffer[length] = '\0';
    const char *text = buffer;
    if (!text_starts_with(text, "Name:\t")) return false;
    if (text_read_field(&text, "\nSeccomp:", 10, filters) && *filters &&
        !text_read_field(&text, "\nSeccomp_filters:", 10, filters))
        *filters = 1;
    return true;
}

void os_filter_note_borrower(void) { STORE(has_confined_borrower, true); }

void os_filter_look(void) {
    uint64_t filters = 0;
    bool is_read = read_count(os_file_number(KEPT_STATUS), &filters);
    /* A vfork child's descriptors and filters are its own. Asking is itself a risk. */
    if ((!is_read || (LOAD(has_confined_borrower) && filters <= count)) &&
        os_identity() == OS_BORROWER)
        return;
    if (!is_read && os_file_descriptor(KEPT_STATUS) < 0)
        read_count(os_file_keep(KEPT_STATUS, os_call(openat, AT_FDCWD, "/proc/self/status",
                                                     O_RDONLY | O_CLOEXEC)),
                   &filters);
    /* Another thread can tell only whether it has any. */
    if (!filters && !count) filters = os_call(prctl, PR_GET_SECCOMP) > 0;
    if (!has_counted_inherited) count = max_size(count, filters);
    has_counted_inherited = true;
    if (filters <= count) return;
    STORE(staged.has_unknown, true);
    STORE(os_filter_bars_pauses, true);
    os_filter_enforce(false);
    os_filter_settle(true);
}
