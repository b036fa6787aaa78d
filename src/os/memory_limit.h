/* How much memory the process may use before it is killed. */
#pragma once

#include "base/bits.h"

struct memory_use {
    size_t limit;   /* 0 if there is none, or the use cannot be read */
    size_t used;    /* without the file cache of a cgroup, which the kernel drops first */
    bool is_shared; /* with the other processes of a cgroup */
};

/* These open files, and need the pause lock. */

/* The process's resident memory against a limit of its own. */
struct memory_use os_memory_use_of_process(size_t limit);

/* Of the process's cgroup and those above it, the one with the least room. */
struct memory_use os_memory_use_of_cgroup(void);

/* Whether the process could copy all its private memory: within a limit of its own unless that is
 * 0, within its cgroups', and on this machine. */
bool os_memory_fits_twice(size_t limit);

/* Keeps two processes from counting on the same room. Fails if another has the turn for so many
 * nanoseconds. */
bool os_memory_take_turn(uint64_t patience);
void os_memory_end_turn(void);
