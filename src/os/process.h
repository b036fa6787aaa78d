/* Facts about this process. None of them needs libc to have been initialised. */
#ifndef TENURE_OS_PROCESS_H
#define TENURE_OS_PROCESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* `prefix` is "NAME=". Returns NULL if it is unset, or if the process runs with raised privileges.
 */
const char *os_environment_value(const char *prefix);

/* An address in the stack that the process began on, and the arguments there. */
uintptr_t os_initial_stack(void);
char **os_arguments(void);

uint64_t os_random(void);

size_t os_processor_count(void);
int os_process_id(void);
int os_thread_id(void);

/* 0 if /proc cannot tell. */
size_t os_thread_count(void);

/* Whether another thread has a capability that the caller lacks, or the reverse. */
bool os_capabilities_differ(int thread_id);

/* Tells children apart even when no fork handler ran. */
enum os_identity {
    OS_CLAIMED,  /* the process that last claimed this memory */
    OS_FORKED,   /* a child with a copy of it */
    OS_BORROWER, /* a vfork child, running in its parent's; or no claim has succeeded */
};

bool os_identity_claim(void);
enum os_identity os_identity(void);

#endif
