/* Returns free memory to the system: what exceeds the allowance at once, and the rest when it has
 * lain unused for a few seconds. Each call does a bounded step, and none may hold a lock of the
 * heap's. */
#pragma once

#include "os/lock.h"

/* Guards the policy and the search of the arenas. Only fork and purge_all wait for it. */
INTERNAL struct lock purge_lock;

/* Rises every few seconds, while the program goes on calling. */
INTERNAL unsigned purge_epoch;

/* Releases what is due, for a fraction of a millisecond; or for as long as it takes to keep up with
 * the bytes that the caller has just freed. Returns whether more is due. */
bool purge_if_due(size_t freed_bytes);

/* The same, having first seen what has gone unused. Takes the time. */
bool purge_by_clock(uint64_t now);

/* Releases every free page but `keep` bytes of them, and gives the bytes released. */
size_t purge_all(size_t keep);
/* The same, keeping none, but only until this time. */
void purge_all_until(uint64_t deadline);

/* The program, and the collector, can each ask for at least so much to be kept from now on. */
void purge_keep_for_program(size_t bytes);
/* No more than the heap uses, unless the collector rests and all of it is about to be filled. */
void purge_keep_for_gc(size_t bytes, bool is_resting);

/* If set, it is called now and then while the program frees. */
INTERNAL void (*purge_on_freeing)(void);
