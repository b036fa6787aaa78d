/* Inside a chroot neither /proc nor the snapshot's directory may be in sight. `tenure audit` is
 * outside, and gives a process its own part of each: see base/porter.h. */
#pragma once

#include "base/porter.h"

/* Call from the constructor, since the program may change its environment. */
void os_porter_prepare(void);

/* Returns a descriptor, or -1. */
long os_porter_ask(enum porter_item item);
