/* The seccomp filters that the program installs itself. Each is copied on its way to the kernel,
 * and run on every system call of Tenure's before that is made. One that the process started with
 * is not the program's: whoever set it up knew what would run under it.
 *
 * A thread passes its filters on to those that it starts, unseen. So all count for every thread. */
#pragma once

#include "base/bits.h"

#define OS_FILTER_OBSTACLE "the program's seccomp filter may forbid the system calls for it"

INTERNAL bool os_filter_is_set;
bool os_filter_refuses(long number, long a, long b, long c, long d, long e, long f);

enum os_verdict { OS_ALLOWED, OS_FAILS, OS_MAY_KILL };
enum os_verdict os_filter_verdict(long number, long a, long b, long c, long d, long e, long f);

/* Set once the filters forbid what no pause can do without. */
INTERNAL bool os_filter_bars_pauses;

/* Whether the C library can start a thread, and that thread can end. */
bool os_filter_allows_threads(void);

/* How many filters, inherited ones included, a thread can have without one being unknown. */
size_t os_filter_count(void);

/* For a vfork child that installs one, which is not its parent's. */
void os_filter_note_borrower(void);

/* The rest need the pause lock. */

/* Copies a struct sock_fprog, or with `is_strict` the rules of strict mode. Returns false if the
 * kernel is sure to refuse it. Otherwise call the next two, around the call that installs it. */
bool os_filter_stage(const void *program, bool is_strict);
void os_filter_enforce(bool reaches_all_threads);
void os_filter_settle(bool is_installed);

/* Looks for a filter that an inline system call installed. Nothing is known of its rules, so from
 * then on only an allocator's barest calls are made. The first look, from the constructor, counts
 * the inherited ones. */
void os_filter_look(void);
