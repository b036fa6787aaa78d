/* Audit mode: blocks have states, as in collect mode, and each has an origin. */
#pragma once

#include "profile/mapped.h"

/* Call before the first block. */
bool audit_mode_prepare(void);

/* While this is on, what the thread allocates is Tenure's own and is left out of reports. */
void audit_mode_set_own(bool is_own);

/* Whether a call that maps or unmaps memory is the program's, and is to be recorded. */
bool audit_mode_sees_mappings(void);
struct mapped_owner audit_mode_mapping_owner(bool is_accessible);

/* An ignored block counts as a root. The first goes for the calling thread, and nests. */
void audit_mode_ignore_new_blocks(bool begins);
void audit_mode_ignore_block(uintptr_t address);
