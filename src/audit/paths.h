/* Why the biggest reachable sites are alive. */
#pragma once

#include "audit/sites.h"

/* Writes the paths and their steps. */
void paths_write(struct sites sites);
