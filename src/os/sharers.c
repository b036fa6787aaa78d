/* kcmp would tell, but containers refuse it. The size of a process's address space is open to all,
 * and a sharer's follows ours when we change it. */
#include "os/sharers.h"

#include <errno.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/text.h"
#include "os/call.h"
#include "os/clock.h"
#include "os/kinds.h"
#include "os/lock.h"
#include "os/memory.h"
#include "os/proc.h"

/* A sharer is as a rule a child. One that we have seen made is looked for everywhere, since it may
 * have had children of its own, or been given another parent. */
static PER_PROCESS bool has_made_sharer;

void os_sharers_note_clone(unsigned long flags) {
    if (flags & CLONE_VM && !(flags & (CLONE_THREAD | CLONE_VFORK))) STORE(has_made_sharer, true);
}

struct search {
    uint64_t own_id, own_pages;
    const char *found;
};

/* 0 for one that has exited, or is hidden from us. */
static uint64_t pages_of(uint64_t id, struct search *search) {
    char name[40];
    int error;
    text_format(name, sizeof name, "../../../%zu/statm", id);
    const char *text = os_proc_read(name, &error);
    uint64_t pages = 0;
    if (text ? !text_read_number(&text, 10, &pages)
             : error != ENOENT && error != ESRCH && error != EACCES && error != EPERM)
        search->found = "cannot read /proc/PID/statm";
    return pages;
}

static bool follows_our_size(uint64_t id, struct search *search) {
    long page = os_call(mmap, 0, PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page < 0) return true;
    bool follows = pages_of(id, search) != search->own_pages;
    os_memory_unmap((uintptr_t)page, PAGE_BYTES);
    return follows && pages_of(id, search) == search->own_pages;
}

static bool shares(uint64_t id, struct search *search) {
    return id != search->own_id && pages_of(id, search) == search->own_pages &&
           follows_our_size(id, search);
}

/* The kernel wakes the parent of a vfork child just before the child lets go of the address space.
 * One that does not let go is waited for only once. */
static bool lets_go(uint64_t id, struct search *search) {
    enum { MILLISECONDS = 500 };
    static bool has_waited_in_vain;
    if (LOAD(has_made_sharer) || has_waited_in_vain) return false;
    for (int waited = 0; waited < MILLISECONDS; waited++) {
        os_sleep(MILLISECOND);
        if (!shares(id, search)) return true;
    }
    has_waited_in_vain = true;
    return false;
}

static bool check_process(int id, void *argument) {
    struct search *search = argument;
    if (!shares((uint64_t)id, search) || lets_go((uint64_t)id, search)) return !search->found;
    char name[32];
    text_format(name, sizeof name, "process %d", id);
    search->found = os_unseen(name, "shares the address space");
    return false;
}

static bool check_children(int thread, void *search) {
    char name[32];
    text_format(name, sizeof name, "../%d/children", thread);
    return os_proc_visit_numbers(name, check_process, search);
}

static uint64_t own_pages(void) {
    const char *text = os_proc_read("statm", NULL);
    uint64_t pages = 0;
    if (text) text_read_number(&text, 10, &pages);
    return pages;
}

static bool has_children(void) {
    siginfo_t info;
    return os_call(waitid, P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) != -ECHILD;
}

const char *os_sharers_find(void) {
    if (!LOAD(has_made_sharer) && !has_children()) return NULL;
    struct search search = {0};
    const char *status = os_proc_read("status", NULL);
    if (!status || !text_read_field(&status, "\nTgid:", 10, &search.own_id) ||
        !(search.own_pages = own_pages()))
        return "cannot read /proc/self/statm";
    if (!pages_of(search.own_id, &search))
        return "other processes may share the address space, and /proc does not show them";
    /* Not every kernel lists children. */
    bool is_done = !LOAD(has_made_sharer) && os_proc_visit_directory("..", check_children, &search);
    if (!is_done && !search.found)
        is_done = os_proc_visit_directory("../../..", check_process, &search);
    if (search.found) return search.found;
    if (!is_done) return "cannot list /proc";
    return own_pages() == search.own_pages ? NULL : "another process shares the address space";
}
