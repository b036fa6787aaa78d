/* The kernel is asked at every collection, with two exceptions that rely on the call wrappers.
 * Queued signals and messages cannot be read at all. And listing thousands of epoll entries takes
 * milliseconds, so a young collection marks only the values registered lately, provided that the
 * program has been seen to register its entries through libc. */
#include "gc/kernel_roots.h"

#include <string.h>

#include "gc/mark.h"
#include "os/area.h"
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

static struct held { struct value_set epoll, signals, messages; } * held;

/* A thread says what is pending as it stops, and another may signal it after that. */
static bool signal_noted_lately;

/* The queues to which heap addresses were sent: 1 + twice the ID, and 1 more for System V. */
static size_t queues[MAX_QUEUES];
static bool has_unknown_queues;

static size_t epoll_entries;   /* at the last listing */
static size_t epoll_additions; /* through the wrappers, ever */

bool kernel_roots_prepare(void) {
    held = os_area_grow(AREA_HELD_VALUES, sizeof *held);
    return held != NULL;
}

static void set_add(struct value_set *set, uintptr_t value) {
    value = cpu_untagged(value);
    if (!space_contains(value)) return;
    STORE(set->used, true);
    for (size_t probe = 0, first = value * 0x9e3779b97f4a7c15 >> 40; probe < PROBES; probe++) {
        uintptr_t *place = &set->values[(first + probe) % SET_VALUES], found = LOAD(*place);
        if (found == value ||
            (!found && __atomic_compare_exchange_n(place, &found, value, false, __ATOMIC_RELAXED,
                                                   __ATOMIC_RELAXED)))
            return;
    }
    STORE(set->overflowed, true);
}

static void set_mark(const struct value_set *set) {
    if (set->used) mark_range((uintptr_t)set->values, (uintptr_t)(set->values + SET_VALUES));
}

static void set_clear(struct value_set *set) {
    if (set->used) memset(set, 0, sizeof *set);
}

static void note(struct value_set *set, uintptr_t value) {
    os_critical_enter();
    set_add(set, value);
    os_critical_leave();
}

void kernel_roots_note_epoll(uintptr_t value, bool is_new_entry) {
    if (!held) return;
    note(&held->epoll, value);
    if (is_new_entry) __atomic_add_fetch(&epoll_additions, 1, __ATOMIC_RELAXED);
}

void kernel_roots_note_signal(uintptr_t value) {
    if (!held) return;
    os_critical_enter();
    set_add(&held->signals, value);
    STORE(signal_noted_lately, true);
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

static const char *mark_messages(void) {
    bool may_be_waiting = has_unknown_queues;
    for (size_t index = 0; index < MAX_QUEUES && queues[index]; index++)
        may_be_waiting |=
            !os_queue_is_empty((int)((queues[index] - 1) / 2), (queues[index] - 1) % 2);
    if (may_be_waiting && held->messages.overflowed) return "message queues may hold pointers";
    if (!may_be_waiting) set_clear(&held->messages);
    if (!may_be_waiting) memset(queues, 0, sizeof queues);
    set_mark(&held->messages);
    return NULL;
}

static bool is_young(uintptr_t value) {
    uint8_t state = generation_state_at(cpu_untagged(value));
    return state >= STATE_FIRST_LIVE && state_generation(state) < OLDEST;
}

static void visit_epoll_value(uintptr_t value) {
    epoll_entries++;
    mark_address(value);
    if (is_young(value)) set_add(&held->epoll, value);
}

const char *kernel_roots_mark(bool signals_are_pending) {
    signals_are_pending |= signal_noted_lately;
    signal_noted_lately = false;
    if (signals_are_pending && held->signals.overflowed) return "queued signals may hold pointers";
    set_mark(&held->signals);

    struct kernel_visitor visitor = {mark_range_visitor, mark_address, NULL};
    if (generations.collected == OLDEST || held->epoll.overflowed ||
        epoll_entries <= FEW_EPOLL_ENTRIES || epoll_entries > epoll_additions) {
        set_clear(&held->epoll);
        epoll_entries = 0;
        visitor.epoll_value = visit_epoll_value;
    }
    set_mark(&held->epoll);
    const char *failure = os_kernel_visit(&visitor);
    if (!failure) failure = mark_messages();
    if (failure) epoll_entries = 0;
    if (!signals_are_pending) set_clear(&held->signals);
    return failure;
}

void kernel_roots_tidy(void) {
    for (size_t index = 0; held->epoll.used && index < SET_VALUES; index++)
        if (held->epoll.values[index] && !is_young(held->epoll.values[index]))
            held->epoll.values[index] = 0;
}
