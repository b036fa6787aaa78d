/* Why the biggest reachable sites are alive. */
#ifndef TENURE_AUDIT_PATHS_H
#define TENURE_AUDIT_PATHS_H

#include "audit/live_roots.h"
#include "audit/sites.h"

/* Writes the paths and their steps. */
void paths_write(const struct live_roots *live, struct sites sites);

#endif
