/* The porter is the part of `tenure audit` that serves its descendants inside a chroot. It listens
 * on an abstract socket, whose name no change of root hides. A descendant connects and sends the
 * item that it wants as one byte, and gets one byte with a descriptor. */
#pragma once

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

/* Holds the socket's name. */
#define PORTER_VARIABLE "TENURE_PORTER"

enum porter_item {
    PORTER_TALLY,   /* the asker's file in the snapshots' directory, which is made if need be */
    PORTER_THREADS, /* its directory of threads, on a sealed mount */
};

/* For open_tree and mount_setattr: a detached mount of one directory, that follows no links. */
enum { SEAL_CLONE_TREE = 1, SEAL_NO_SYMBOLIC_LINKS = 0x200000 };

/* A control message. */
struct porter_parcel {
    size_t length;
    int level, type, descriptor;
};

static inline struct sockaddr_un porter_address(const char *name) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path + 1, name, strnlen(name, sizeof address.sun_path - 1));
    return address;
}
