/* Descriptors in somebody else's process. The program may close any of ours and reuse its number,
 * so each is known by its inode and checked before use. */
#pragma once

#include "base/bits.h"

/* Each has one owner, which keeps two threads from using it at once. */
enum kept_file {
    /* In a forked child these would describe, or act on, the parent. */
    KEPT_PAGE_MAP,
    KEPT_THREADS,
    KEPT_MAPPINGS,
    KEPT_TRACKER,
    KEPT_STATUS,
    KEPT_ANSWER,
    KEPT_BACKING,
    KEPT_TURN,
    KEPT_OWN_LOG,
    KEPT_FIRST_INHERITED,
    KEPT_SHARED_LOG = KEPT_FIRST_INHERITED,
    KEPT_OUTPUT,
    KEPT_OUTPUT_COPY,
    KEPT_OUTPUT_PLACE,
    KEPT_ERRORS,
    KEPT_ERRORS_COPY,
    KEPT_ERRORS_PLACE,
    KEPT_COUNT
};

/* A new descriptor takes the lowest free number, which another thread may be about to get or to
 * dup2 onto. So in a pause this makes the call with the world stopped, and moves the result out of
 * the way. Hold no lock but the pause's. */
#define OS_OPEN_UNSEEN(call)                  \
    __extension__({                           \
        bool is_held = os_file_hold_others(); \
        os_file_put_away(call, is_held);      \
    })
bool os_file_hold_others(void);
long os_file_put_away(long descriptor, bool is_held);

/* Only remembers which file the descriptor is now. It is not 0, and stays the program's. */
bool os_file_recognise(enum kept_file file, int descriptor);

/* Keeps a copy of the descriptor, at a number far from those that the program is using. */
int os_file_keep_copy(enum kept_file file, int descriptor);
/* The same, closing the original. A negative one is passed through as -1. */
int os_file_keep(enum kept_file file, long descriptor);

/* Returns -1 if the file is closed, or the program has taken its number. */
int os_file_descriptor(enum kept_file file);
/* The same, but a number that was taken is not forgotten, for a vfork child shares our memory. */
int os_file_peek(enum kept_file file);
/* Its number, or 0, with no check and so no system call. */
int os_file_number(enum kept_file file);
void os_file_close(enum kept_file file);

/* Takes over a kept file that was left open across exec, if `is_wanted` picks one. */
int os_file_inherit(enum kept_file file, bool (*is_wanted)(int descriptor));

/* Stores the name in /proc by which a descriptor's file can be opened again. */
enum { OS_FILE_LINK_BYTES = sizeof "/proc/thread-self/fd/2147483647" };
void os_file_link(char link[OS_FILE_LINK_BYTES], int descriptor);
