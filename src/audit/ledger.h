/* Accounts for every resident byte, and gives each block its share of the free ones. */
#pragma once

#include "audit/census.h"
#include "world/stop.h"

/* Asks the kernel what is resident. Call before the census touches memory of its own. */
bool ledger_begin(void);

/* Once the verdicts are in: writes the map, the classes, the large heap and the ledger, adds to the
 * totals and, in audit mode, passes each block to sites.h. */
void ledger_write(struct snapshot_totals *totals, const struct world *world);

/* After that, with compact=1: writes what has been merged and what could not be. */
void ledger_write_compaction(void);
