/* Facts about this process. None of them needs libc to have been initialised. */
#pragma once

#include "base/bits.h"
#include "base/options.h"

/* Fixed before the first block. Until then all zero, which reads as manual mode. */
INTERNAL struct options process_options;

/* `prefix` is "NAME=". Returns NULL if it is unset, or if the process runs with raised privileges.
 */
const char *os_environment_value(const char *prefix);

/* An address in the stack that the process began on, and the arguments there. */
uintptr_t os_initial_stack(void);
char **os_arguments(void);

uint64_t os_random(void);

size_t os_processor_count(void);
/* Those of them that run nothing at this moment, or 0 if that cannot be told. It opens a file. */
size_t os_idle_processor_count(void);
int os_process_id(void);
int os_parent_id(void);
int os_thread_id(void);
void os_thread_set_name(const char *name);

/* Stores the path of the program's file in PATH_MAX bytes, if /proc can tell. */
bool os_program_path(char *path);

/* The kernel's exact count, or 0. Takes the directory of threads, or -1 to look it up. */
size_t os_thread_count(int directory);

/* Whether the C library has set this thread up, and it has not exited. In doubt, no. */
bool os_thread_runs_c_library(int id);

/* Tells children apart even when no fork handler ran. */
enum os_identity {
    OS_CLAIMED,  /* the process that last claimed this memory */
    OS_FORKED,   /* a child with a copy of it */
    OS_BORROWER, /* a vfork child, running in its parent's; or no claim has succeeded */
};

bool os_identity_claim(void);
/* Whether there is a claim, and the program's filter lets it be compared. */
bool os_identity_can_be_told(void);
enum os_identity os_identity(void);

/* In a forked child: zeroes the PER_PROCESS variables, closes the parent's own kept files, and
 * renews any claim. */
void os_process_adopt(void);
/* The first of those alone. */
void os_process_adopt_memory(void);
bool os_process_is_forked(void);
/* Nanoseconds since the latest claim. */
uint64_t os_process_age(void);
