#include "os/kernel_held.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>

#include "base/text.h"
#include "os/call.h"
#include "os/descriptors.h"
#include "os/in_flight.h"
#include "os/proc.h"
#include "os/signals.h"

/* Timer IDs count up from 0. This many are tried where the kernel cannot list them. */
enum { PROBED_TIMERS = 256 };

static struct kernel_visitor *visitor;
static bool epoll_shows_data;

/* Returns how many there were, or -1. */
static long visit_fields(long descriptor, const char *label) {
    char name[32];
    text_format(name, sizeof name, "fdinfo/%d", (int)descriptor);
    const char *text = os_proc_read(name, NULL);
    long count = 0;
    for (uint64_t value; text && text_read_field(&text, label, 16, &value); count++)
        visitor->value(value);
    return text ? count : -1;
}

/* An instance with no entries looks like one whose entries the kernel does not show. */
static bool own_entry_shows(void) {
    int ends[2] = {-1, -1};
    if (os_call(pipe2, ends, O_CLOEXEC) != 0) return false;
    long epoll = os_call(epoll_create1, EPOLL_CLOEXEC);
    bool shows = os_call(epoll_ctl, epoll, EPOLL_CTL_ADD, ends[0], &(struct epoll_event){0}) == 0 &&
                 visit_fields(epoll, "data:") == 1;
    if (epoll >= 0) os_call(close, epoll);
    os_call(close, ends[0]);
    os_call(close, ends[1]);
    return shows;
}

static const char *visit_epoll(int descriptor) {
    long count = visit_fields(descriptor, "data:");
    if (count < 0) return "cannot read /proc/self/fdinfo";
    epoll_shows_data = epoll_shows_data || count || own_entry_shows();
    return epoll_shows_data ? NULL : "/proc/self/fdinfo does not show epoll data";
}

static const char *visit_counter(int descriptor) {
    long count = visit_fields(descriptor, "eventfd-count:");
    if (count < 0) return "cannot read /proc/self/fdinfo";
    return count ? NULL : "/proc/self/fdinfo does not show an eventfd's count";
}

static const char *visit_pipe(int descriptor) { return os_peek_pipe(descriptor, &visitor->data); }

static const char *visit_socket(int descriptor) {
    return os_peek_socket(descriptor, &visitor->data);
}

static const char *visit_timers(void) {
    int error;
    const char *text = os_proc_read("../../timers", &error);
    for (int timer = 0; !text && timer < PROBED_TIMERS; timer++)
        if (error != ENOENT || (timer + 1 != os_idle_timer &&
                                os_call(timer_gettime, timer, &(struct itimerspec){0}) != -EINVAL))
            return "cannot read /proc/self/timers";
    /* Each has lines such as "ID: 0" and "signal: 34/00007f0012345678". */
    for (uint64_t signal, value; text && *text;) {
        if (!text_read_field(&text, "signal:", 10, &signal) || *text++ != '/' ||
            !text_read_number(&text, 16, &value))
            return "/proc/self/timers does not show a timer's value";
        visitor->value(value);
        if (signal - 1 < WORD_BITS) visitor->timer_signals |= os_signal_bit((int)signal);
        text = strstr(text, "\nID:");
    }
    return NULL;
}

const char *os_kernel_visit(struct kernel_visitor *kernel_visitor) {
    visitor = kernel_visitor;
    struct descriptor_visitor descriptors = {visit_pipe, visit_socket, visit_epoll, visit_counter,
                                             .facts = {0}};
    const char *failure = os_descriptors_visit(&descriptors);
    visitor->descriptors = descriptors.facts;
    return failure ? failure : visit_timers();
}

static void ignore(UNUSED struct range_visitor *self, UNUSED uintptr_t start,
                   UNUSED uintptr_t end) {}

static const char *check_socket(int descriptor) {
    return os_peek_socket(descriptor, &(struct range_visitor){ignore});
}

const char *os_kernel_check_sockets(void) {
    return os_descriptors_visit(&(struct descriptor_visitor){.socket = check_socket});
}
