/* Waits that hold back a collection which is due: a rest after one that cost much for the little
 * that it traced, and the gaps between tries while an obstacle that tends to pass is in the way.
 * `allocated` is all that ever was, and costs are processor time. These need the sweep lock. */
#pragma once

#include "gc/budget.h"

/* After each pause. */
void pacing_note_pause(const struct outcome *outcome, uint64_t untraced_cost);

/* Whether the latest pause earned a rest, and whether that still lasts. */
bool pacing_has_rest(void);
bool pacing_is_resting(void);

/* Returns how much has been allocated since the first of these in a row. */
size_t pacing_note_obstacle(size_t allocated, uint64_t cost);
void pacing_forget_obstacle(void);
bool pacing_awaits_retry(size_t allocated);
