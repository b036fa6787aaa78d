/* Finds the values that the kernel holds for this process. Needs a stopped world. */
#pragma once

#include "os/descriptors.h"
#include "os/pages.h"
#include "os/signals.h"

struct kernel_visitor {
    struct range_visitor data;      /* what waits in pipes and local sockets */
    void (*value)(uintptr_t value); /* of a timer, an eventfd or an epoll entry */

    /* Results. */
    struct descriptor_facts descriptors;
    os_signal_set timer_signals;
};

/* Returns NULL, or why some values cannot be seen. */
const char *os_kernel_visit(struct kernel_visitor *visitor);

/* A part of that with nothing visited, to learn cheaply whether it would fail for a socket. */
const char *os_kernel_check_sockets(void);
