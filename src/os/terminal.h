/* What the call wrappers and the stop need to know about a terminal of the program's. */
#pragma once

#include "base/bits.h"

/* MIN and TIME of termios(3), the second in nanoseconds. */
struct terminal_reads {
    size_t minimum;
    uint64_t timeout;
};

/* Both are 0 unless the descriptor is a terminal that reads without waiting for a line. */
struct terminal_reads os_terminal_reads(int descriptor);
