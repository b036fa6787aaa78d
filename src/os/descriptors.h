/* Goes through the process's descriptors, and tells their kinds. Needs a stopped world. */
#pragma once

#include "os/kinds.h"

struct descriptor_facts {
    size_t count;
    bool has_sockets;
    bool has_userfaults; /* of the program's own */
};

/* Each returns NULL, or a reason that ends the walk. Any may be NULL. */
struct descriptor_visitor {
    const char *(*pipe)(int descriptor);
    const char *(*socket)(int descriptor); /* idle ones may be left out */
    const char *(*epoll)(int descriptor);
    const char *(*counter)(int descriptor);
    struct descriptor_facts facts; /* afterwards */
};

/* Returns NULL, or why it did not finish: a descriptor of an unknown kind, for one. */
const char *os_descriptors_visit(struct descriptor_visitor *visitor);
