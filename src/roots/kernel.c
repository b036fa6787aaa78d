/* The kernel is asked at every collection, with two exceptions that rely on the call wrappers.
 * Queued signals and messages cannot be read at all. And listing thousands of epoll entries takes
 * milliseconds, so a young collection marks only the values registered lately, provided that the
 * program has been seen to register its entries through libc. */
#include "roots/kernel.h"

#include <string.h>

#include "heap/space.h"
#include "os/area.h"
#include "os/critical.h"
#include "os/in_flight.h"
#include "os/kernel_held.h"

enum { SET_VALUES = 1 << 13, PROBES = 8, MAX_QUEUES = 16 };

/* Listing this many entries takes about a tenth of a millisecond. */
enum { FEW_EPOLL_ENTRIES = 256 };

/* A value may be in it twice, or have stopped being held. */
struct value_set {
    uintptr_t values[SET_VALUES];
    bool used, overflowed;
};

/* Nothing says when a notification has been delivered, so those values are kept for good. */
static struct held { struct value_set epoll, signals, messages, notifications; } * held;

/* glibc copies a notification's thread attributes into a block that only the kernel refers to. */
static bool has_notification_attributes;

/* A thread says what is pending as it stops, and another may signal it after that. */
static bool signal_noted_lately;

/* The queues to which heap addresses were sent: 1 + twice the ID, and 1 more for System V. */
static size_t queues[MAX_QUEUES];
static bool has_unknown_queues;

static size_t epoll_entries;   /* at the last listing */
static size_t epoll_additions; /* through the wrappers, ever */

static struct root_visitor *visitor;

bool kernel_roots_prepare(void) {
    held = os_area_grow(AREA_HELD_VALUES, sizeof *held);
    return held != NULL;
}

static void set_add(struct value_set *set, uintptr_t value) {
    value = cpu_untagged(value);
    if (!space_contains(value)) return;
    STORE(set->used, true);
    for (size_t probe = 0, first = hash_bits(value, 24); probe < PROBES; probe++) {
        uintptr_t *place = &set->values[(first + probe) % SET_VALUES], found = LOAD(*place);
        if (found == value ||
            (!found && __atomic_compare_exchange_n(place, &found, value, false, __ATOMIC_RELAXED,
                                                   __ATOMIC_RELAXED)))
            return;
    }
    STORE(set->overflowed, true);
}

static void set_visit(const struct value_set *set) {
    if (set->used)
        visitor->kernel_data.visit(&visitor->kernel_data, (uintptr_t)set->values,
                                   (uintptr_t)(set->values + SET_VALUES));
}

static void set_clear(struct value_set *set) {
    if (set->used) memset(set, 0, sizeof *set);
}

void kernel_roots_note_epoll(uintptr_t value, bool is_new_entry) {
    if (!held) return;
    os_critical_enter();
    set_add(&held->epoll, value);
    os_critical_leave();
    if (is_new_entry) __atomic_add_fetch(&epoll_additions, 1, __ATOMIC_RELAXED);
}

void kernel_roots_note_signal(uintptr_t value) {
    if (!held) return;
    os_critical_enter();
    set_add(&held->signals, value);
    STORE(signal_noted_lately, true);
    os_critical_leave();
}

void kernel_roots_note_notification(const struct sigevent *event) {
    if (!held || event->sigev_notify == SIGEV_NONE) return;
    os_critical_enter();
    set_add(&held->notifications, (uintptr_t)event->sigev_value.sival_ptr);
    if (event->sigev_notify == SIGEV_THREAD && event->sigev_notify_attributes)
        STORE(has_notification_attributes, true);
    os_critical_leave();
}

static void note_queue(size_t queue) {
    for (size_t index = 0; index < MAX_QUEUES; index++) {
        size_t found = 0;
        if (__atomic_compare_exchange_n(&queues[index], &found, queue, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED) ||
            found == queue)
            return;
    }
    STORE(has_unknown_queues, true);
}

void kernel_roots_note_message(int queue, bool is_system_v, const char *message, size_t size) {
    if (!held) return;
    os_critical_enter();
    for (size_t at = CPU_ADDRESS_BYTES - 1; at < size; at++) {
        uintptr_t value = cpu_address_ending_at(message + at);
        if (!space_contains(value)) continue;
        set_add(&held->messages, value);
        note_queue(1 + 2 * (size_t)queue + is_system_v);
    }
    os_critical_leave();
}

static const char *visit_messages(void) {
    bool may_be_waiting = has_unknown_queues;
    for (size_t index = 0; index < MAX_QUEUES && queues[index]; index++)
        may_be_waiting |=
            !os_queue_is_empty((int)((queues[index] - 1) / 2), (queues[index] - 1) % 2);
    if (may_be_waiting && held->messages.overflowed) return "message queues may hold pointers";
    if (!may_be_waiting) set_clear(&held->messages);
    if (!may_be_waiting) memset(queues, 0, sizeof queues);
    set_visit(&held->messages);
    return NULL;
}

static void visit_and_remember(uintptr_t value) {
    epoll_entries++;
    visitor->kernel_value(value);
    if (visitor->is_young(value)) set_add(&held->epoll, value);
}

/* Returns what to do with each epoll entry, or NULL if they need not be listed. */
static os_value_visitor *begin_epoll(void) {
    if (!visitor->is_young) return visitor->kernel_value;
    if (visitor->generation != EVERY_GENERATION && !held->epoll.overflowed &&
        epoll_entries > FEW_EPOLL_ENTRIES && epoll_entries <= epoll_additions) {
        set_visit(&held->epoll);
        return NULL;
    }
    set_clear(&held->epoll);
    epoll_entries = 0;
    return visit_and_remember;
}

const char *kernel_roots_visit(struct root_visitor *root_visitor, bool signals_are_pending) {
    visitor = root_visitor;
    signals_are_pending |= signal_noted_lately;
    signal_noted_lately = false;
    set_visit(&held->signals);
    if (!signals_are_pending) set_clear(&held->signals);
    set_visit(&held->notifications);

    const char *failure = os_kernel_visit(
        &(struct kernel_visitor){visitor->kernel_data, visitor->kernel_value, begin_epoll()});
    if (!failure) failure = visit_messages();
    if (!failure && held->signals.overflowed) failure = "queued signals may hold pointers";
    if (!failure && (held->notifications.overflowed || has_notification_attributes))
        failure = "mq_notify may hold pointers";
    if (failure) epoll_entries = 0;
    return failure;
}

void kernel_roots_tidy(bool (*is_young)(uintptr_t value)) {
    for (size_t index = 0; held->epoll.used && index < SET_VALUES; index++)
        if (held->epoll.values[index] && !is_young(held->epoll.values[index]))
            held->epoll.values[index] = 0;
}
