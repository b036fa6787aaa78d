/* A page that the program has closed with PROT_NONE still holds its pointers. Such mappings are
 * made readable for as long as the world is stopped, when the program cannot tell. */
#pragma once

#include "os/mappings.h"

/* Opens those that can hold anything, and takes the rest off the list. One that stays closed is
 * left for os_pages_take_faults to report. */
void closed_mappings_open(struct mappings *mappings);
void closed_mappings_restore(const struct mappings *mappings);
