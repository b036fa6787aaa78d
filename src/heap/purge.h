/* Returns free memory to the system when there is more of it than the allowance. */
#pragma once

#include "os/lock.h"

/* Before the shards' locks. None of the functions here may be called with a later lock held. */
INTERNAL struct lock purge_lock;

void purge_if_due(void);

/* Releases every free page but `keep` bytes of them, and gives the bytes released. */
size_t purge_all(size_t keep);

/* The program, and the collector, can each ask for at least so much to be kept from now on. */
void purge_keep_for_program(size_t bytes);
void purge_keep_for_gc(size_t bytes);
