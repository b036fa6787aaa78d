/* Finds the values that the kernel holds for this process. Needs a stopped world. */
#pragma once

#include "os/pages.h"

typedef void os_value_visitor(uintptr_t value);

struct kernel_visitor {
    struct range_visitor data;     /* what waits in pipes and local sockets */
    os_value_visitor *value;       /* of a timer or an eventfd */
    os_value_visitor *epoll_value; /* NULL leaves epoll instances unread */
};

/* Returns NULL, or why some values cannot be seen. */
const char *os_kernel_visit(struct kernel_visitor *visitor);
