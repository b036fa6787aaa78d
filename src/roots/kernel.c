/* The kernel is asked at every collection. Only queued signals, messages and notifications cannot
 * be read, so the call wrappers report those. */
#include "roots/kernel.h"

#include <string.h>

#include "heap/space.h"
#include "os/area.h"
#include "os/critical.h"
#include "os/in_flight.h"
#include "os/kernel_held.h"
#include "os/kinds.h"

enum { SET_VALUES = 1 << 13, PROBES = 8, MAX_QUEUES = 16 };

/* The signals that programs send with a value: the real-time ones, and three more. */
#define VALUE_SIGNALS                                                                             \
    (~(os_signal_bit(OS_STOP_SIGNAL + 1) - 1) | os_signal_bit(SIGUSR1) | os_signal_bit(SIGUSR2) | \
     os_signal_bit(SIGIO))

/* A value may be in it twice, or have stopped being held. */
struct value_set {
    uintptr_t values[SET_VALUES];
    bool used, overflowed;
};

/* Nothing says when a notification has been delivered, so those values are kept for good. */
static struct held { struct value_set signals, messages, notifications; } * held;

/* glibc copies a notification's thread attributes into a block that only the kernel refers to. */
static bool has_notification_attributes;
static os_signal_set notifying_signals;

/* A thread says what is pending as it stops, and another may signal it after that. */
static os_signal_set noted_lately;
/* Those that were noted, and may have been pending ever since. */
static os_signal_set noted_signals;

/* The queues to which heap addresses were sent: 1 + twice the ID, and 1 more for System V. */
static size_t queues[MAX_QUEUES];
static bool has_unknown_queues;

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

void kernel_roots_note_signal(int signal, uintptr_t value) {
    if (!held || signal < 1 || signal > (int)WORD_BITS) return;
    os_critical_enter();
    set_add(&held->signals, value);
    __atomic_fetch_or(&noted_lately, os_signal_bit(signal), __ATOMIC_RELAXED);
    os_critical_leave();
}

void kernel_roots_note_notification(const struct sigevent *event) {
    if (!held || event->sigev_notify == SIGEV_NONE) return;
    os_critical_enter();
    set_add(&held->notifications, (uintptr_t)event->sigev_value.sival_ptr);
    if (event->sigev_notify == SIGEV_SIGNAL && event->sigev_signo > 0 &&
        event->sigev_signo <= (int)WORD_BITS)
        __atomic_fetch_or(&notifying_signals, os_signal_bit(event->sigev_signo), __ATOMIC_RELAXED);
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

const char *kernel_roots_visit(struct roots *roots, struct root_visitor *root_visitor,
                               os_signal_set pending) {
    visitor = root_visitor;
    noted_signals = (noted_signals & pending) | noted_lately;
    noted_lately = 0;
    set_visit(&held->signals);
    bool has_lost_count = held->signals.overflowed && noted_signals;
    if (!noted_signals) set_clear(&held->signals);
    set_visit(&held->notifications);

    struct kernel_visitor kernel = {.data = visitor->kernel_data, .value = visitor->kernel_value};
    const char *failure = os_kernel_visit(&kernel);
    roots->descriptors = kernel.descriptors;
    if (!failure) failure = visit_messages();
    if (failure) return failure;
    if (held->notifications.overflowed || has_notification_attributes)
        return "mq_notify may hold pointers";
    if (has_lost_count) return "queued signals may hold pointers";
    /* The C library queues some itself, as when asynchronous I/O ends. */
    if (pending & VALUE_SIGNALS & ~(noted_signals | notifying_signals | kernel.timer_signals))
        return os_unseen_for_now("a pending signal may hold a pointer");
    return NULL;
}
