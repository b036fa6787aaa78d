/* This process's files in /proc. They need the pause lock.
 *
 * They are reached through the calling thread's own directory, because /proc/self goes blank when
 * the main thread exits. */
#pragma once

#include "base/bits.h"

/* The directory of threads, or -1, in which case the second says why. */
int os_proc_threads(void);
const char *os_proc_obstacle(void);
/* The kernel's exact count, or 0. It opens nothing. */
size_t os_proc_thread_count(void);

/* That descriptor would lead out of any chroot, by "..". So it is released after each use, unless
 * there are other threads, and in any case before a call that is known to change the root. */
void os_proc_release(bool despite_threads);
/* Replaces it with one that may stay: it is on a mount of its own that holds only this process's
 * directory, and follows no links. That needs CAP_SYS_ADMIN. */
void os_proc_seal(void);
/* Sealed or not. */
void os_proc_close(void);

/* A walk fails, and stops, if a visit does. */
typedef bool os_id_visitor(int id, void *argument);

/* Gives IDs as gettid would, whichever namespace /proc is of. May miss a thread while others exit.
 * With `may_guess` it opens nothing, and may miss any. */
bool os_proc_visit_threads(bool may_guess, os_id_visitor *visit, void *argument);
/* Whether all threads but the caller, which is not the main one, have exited. */
bool os_proc_is_deserted(bool if_unknown);

/* `name` is relative to the calling thread's directory. These four return -errno on failure. */
long os_proc_open(const char *name);
long os_proc_link(const char *name, char *target, size_t capacity);
long os_proc_descriptor_name(int descriptor, char *target, size_t capacity);
long os_proc_link_mode(const char *name);

/* The numbered entries of a directory; and the numbers in a file, each with a space after it. */
bool os_proc_visit_directory(const char *name, os_id_visitor *visit, void *argument);
bool os_proc_visit_numbers(const char *name, os_id_visitor *visit, void *argument);

/* The whole file, terminated, valid until AREA_FILE_TEXT is next used. NULL on failure, with the
 * cause in *error if that is not NULL. */
const char *os_proc_read(const char *name, int *error);
/* The same, but a replica gets the file of the process that it copies, if it may read that. */
const char *os_proc_read_program(const char *name);
void os_proc_note_program(int id);
bool os_proc_is_in_replica(void);
/* The same for one of the kernel's files elsewhere. */
const char *os_proc_read_outside(const char *path);

/* Whether a thread that os_proc_visit_threads gave is one that the kernel runs for io_uring. */
bool os_proc_is_io_worker(int id);
