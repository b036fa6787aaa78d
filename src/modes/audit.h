/* Audit mode: blocks have states, as in collect mode, and each has an origin. */
#pragma once

#include "base/bits.h"

/* Call before the first block. */
bool audit_mode_prepare(void);

/* While this is on, what the thread allocates is Tenure's own and is left out of reports. */
void audit_mode_set_own(bool is_own);
