/* Included ahead of every file of the faulty library, so that os_call goes through injector.c. */
#ifndef TESTS_FAULTS_HOOK_H
#define TESTS_FAULTS_HOOK_H

/* The first header settles this for the whole file, and preload/wait.h needs it off. */
#undef _FORTIFY_SOURCE

#include "os/cpu.h"

static inline long real_system_call(long number, long a, long b, long c, long d, long e, long f) {
    return cpu_system_call(number, a, b, c, d, e, f);
}

long faulty_system_call(long number, long a, long b, long c, long d, long e, long f);
#define cpu_system_call faulty_system_call

#endif
