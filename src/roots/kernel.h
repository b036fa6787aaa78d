/* Pointers that the program has left with the kernel. */
#pragma once

#include "roots/roots.h"

bool kernel_roots_prepare(void);

/* The call wrappers report values with these. Any thread may call them, in a signal handler too. */
void kernel_roots_note_epoll(uintptr_t value, bool is_new_entry);
void kernel_roots_note_signal(uintptr_t value);
void kernel_roots_note_notification(const struct sigevent *event);
void kernel_roots_note_message(int queue, bool is_system_v, const char *message, size_t size);

/* Returns NULL, or why some may have been missed. */
const char *kernel_roots_visit(struct root_visitor *visitor, bool signals_are_pending);

/* Forgets what need not be marked again. Call when marking is over. */
void kernel_roots_tidy(bool (*is_young)(uintptr_t value));
