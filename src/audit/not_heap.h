/* Splits the resident memory that is not the heap's or Tenure's. */
#pragma once

#include "audit/snapshot_format.h"
#include "world/stop.h"

/* Fills in the three parts of `not_heap`, unless the kernel will not list each mapping's pages. */
void not_heap_split(struct snapshot_ledger *ledger, const struct world *world);
