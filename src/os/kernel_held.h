/* Finds the values that the kernel holds for this process. Needs a stopped world. */
#ifndef TENURE_OS_KERNEL_HELD_H
#define TENURE_OS_KERNEL_HELD_H

#include "os/pages.h"

struct kernel_visitor {
    struct range_visitor data;            /* what waits in pipes and local sockets */
    void (*value)(uintptr_t value);       /* of a timer or an eventfd */
    void (*epoll_value)(uintptr_t value); /* NULL leaves epoll instances unread */
};

/* Returns NULL, or why some values cannot be seen. */
const char *os_kernel_visit(struct kernel_visitor *visitor);

#endif
