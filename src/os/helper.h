/* Has another program do what cannot be done in this process. */
#pragma once

#include "base/bits.h"

/* Returns the descriptor of a nameless file with these bytes, or -1. */
int os_helper_input(const void *bytes, size_t length);

/* Runs a shell command, with more words after it, and with no environment but PATH. It reads the
 * descriptor, which is then closed, and writes to standard error. Returns its exit status, or -1.
 * The program gets no SIGCHLD for it, and cannot reap it. */
int os_helper_run(const char *command, const char *words, int input);
