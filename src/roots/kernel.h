/* Pointers that the program has left with the kernel. */
#pragma once

#include "roots/roots.h"

bool kernel_roots_prepare(void);

/* The call wrappers report values with these. Any thread may call them, in a signal handler too. */
void kernel_roots_note_signal(int signal, uintptr_t value);
void kernel_roots_note_notification(const struct sigevent *event);
void kernel_roots_note_message(int queue, bool is_system_v, const char *message, size_t size);

/* Returns NULL, or why some may have been missed. */
const char *kernel_roots_visit(struct roots *roots, struct root_visitor *visitor,
                               os_signal_set pending);
