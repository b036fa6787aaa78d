/* Other processes that run in this address space. They cannot be stopped, and their registers
 * cannot be read. */
#pragma once

#include <stdbool.h>

/* Call before a clone with these flags. Any thread may. */
void os_sharers_note_clone(unsigned long flags);

/* Returns NULL, or a reason that names one. Needs a stopped world. */
const char *os_sharers_find(void);
