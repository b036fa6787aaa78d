/* Keeps the tally in a file, for a process that ends without a snapshot. All but the last three
 * need the lock of profile/counts.h. */
#pragma once

#include "base/bits.h"

/* `stem` gets a suffix. Returns 0 or an errno value. */
int store_file_create(const char *stem);

/* The file's path, or NULL if there is none. */
const char *store_file_path(void);

/* Call when the tally's area has grown. */
void store_file_extend(void);

/* Call before the file's path may be lost from sight. */
void store_file_hold(void);

/* Returns whether there is none now. */
bool store_file_remove(void);

/* For a file that cannot be removed: its reader will take the snapshot instead. */
bool store_file_add_snapshot(const void *bytes, size_t length);

/* Removes the file. If the exec fails, this thread's next store_file_revive brings it back. */
void store_file_before_exec(void);
void store_file_revive(void);

struct range store_file_before_fork(void);
void store_file_in_parent(struct range copy_for_child);
void store_file_in_child(struct range copy_for_child);
