/* The one table of the kinds of descriptor and mapping that Tenure knows. A kind that is not in it
 * may hold pointers where no scan can look, and may write to the program's pages unseen. */
#pragma once

#include "base/bits.h"

enum kind {
    KIND_UNKNOWN,
    KIND_HARMLESS,
    KIND_FILE,         /* what a mapping of it shows may have to be read from a disk */
    KIND_MEMORY,       /* a page that is neither resident nor in swap is empty */
    KIND_EPOLL,        /* has a value for each entry */
    KIND_COUNTER,      /* has one value */
    KIND_USERFAULTS,   /* holds no pointer, but may be told of a fork */
    KIND_LOCAL_SOCKET, /* the process may be reading what it wrote */
    KIND_INTERNET_SOCKET,
};

/* Names are as /proc gives them, and end at a newline or a terminator. */
enum kind os_kind_of_mapping(const char *name);
enum kind os_kind_of_file_system(const char *type);
enum kind os_kind_of_socket(int family);
enum kind os_kind_of_device(unsigned major, unsigned minor);
/* For a descriptor with no file behind it, or a device whose number tells nothing. */
enum kind os_kind_of_descriptor(const char *name);

/* These two return a reason why roots may be missing, which lasts until the next call of either.
 * They need the pause lock. */
const char *os_unseen(const char *name, const char *problem);
const char *os_unseen_kind(const char *name);

/* Marks a constant reason as one that is likely to have gone by the next collection. */
const char *os_unseen_for_now(const char *constant);
bool os_unseen_will_pass(const char *why);

/* How often os_unseen_kind has been called. */
size_t os_unknown_kinds_met(void);
