/* Puts a snapshot in a file, whole or not at all, where no other user can read or redirect it. */
#pragma once

#include "base/bits.h"

/* An empty name stands for the default. A relative one is resolved now. */
void snapshot_file_prepare(const char *name);

/* Keeps the tally in a file beside where the snapshot will be, until that is written. If it cannot
 * be, as after chroot, it is added to the tally's file. */
void snapshot_file_keep_tally(void);

/* For one that is not the last, and so leaves the tally in place. Needs the pause lock. */
void snapshot_file_write_early(const void *bytes, size_t length);

/* Returns 0 or an errno value. *path is the name that it has, or would have had, or NULL if none
 * was wanted. *is_misplaced says that the name asked for could not be had. */
int snapshot_file_write(const void *bytes, size_t length, const char **path, bool *is_misplaced);
