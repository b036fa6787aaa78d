/* Goes through the process's descriptors, and tells their kinds. Needs a stopped world. */
#pragma once

#include "os/kinds.h"

/* Each returns NULL, or a reason that ends the walk. Any may be NULL. */
struct descriptor_visitor {
    const char *(*pipe)(int descriptor);
    const char *(*socket)(int descriptor); /* idle ones may be left out */
    const char *(*epoll)(int descriptor);
    const char *(*counter)(int descriptor);
    bool has_userfaults; /* of the program's own, afterwards */
    size_t count;        /* of the open ones, afterwards */
};

/* Returns NULL, or why it did not finish: a descriptor of an unknown kind, for one. */
const char *os_descriptors_visit(struct descriptor_visitor *visitor);
