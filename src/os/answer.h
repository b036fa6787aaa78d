/* How a process shows that it listens, and leaves its answers. Both are memfds, which the asker
 * finds through /proc: so the kernel decides who may, and no namespace is in the way. */
#pragma once

#include "base/bits.h"

/* Shows the name in the list of mappings, in place of the last one. NULL shows none. It takes no
 * descriptor, so a program that closes them all goes on listening. */
void os_sign_show(const char *name);

/* Whether the program's seccomp filters leave a way to answer. */
bool os_answer_is_possible(void);

/* These need the pause lock. An answer replaces the last, and is whole once it is sealed.
 * Unless the world may be stopped, it has the lowest free descriptor for a moment. */
bool os_answer_begin(const char *name, bool may_stop);
/* Returns 0 or an errno value. */
int os_answer_write(const void *bytes, size_t length);
void os_answer_empty(void);
void os_answer_seal(void);
