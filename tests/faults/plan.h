/* What the sweep shares with the faulty library: the fault to inject, and the points reached.
 *
 * A point is a call that can fail, together with the chain of library functions that led to it. */
#ifndef TESTS_FAULTS_PLAN_H
#define TESTS_FAULTS_PLAN_H

#include <stdint.h>

enum { PLAN_DESCRIPTOR = 100, MAX_POINTS = 4096, POINT_FRAMES = 8 };

/* These follow the numbers of the system calls. */
enum { CALL_METADATA = 1000, CALL_AREA };

enum manner {
    ONCE,
    AT_THIS_POINT, /* from then on */
    EVERYWHERE,    /* that call, from then on: a limit has been reached, or a filter installed */
    MANNER_COUNT
};

struct point {
    uint64_t key; /* 0 in an unused entry */
    uint64_t visits;
    long call;
    uint32_t frames[POINT_FRAMES]; /* offsets in the library */
};

struct fault {
    uint64_t key; /* 0 for none */
    uint64_t visit;
    enum manner manner;
    unsigned error_choice;
};

struct plan {
    struct fault fault;
    long failing_call; /* 1 + its number, once the fault has struck */
    int error;
    struct point points[MAX_POINTS];
};

/* The workload's exit status if it was refused something, in a way that is allowed. */
enum { EXIT_REFUSED = 3 };

#endif
