/* Writes what the tally knows of the whole heap: its peak, its churn and its timeline. */
#pragma once

/* Call in a stopped world, before sites_write reads the tally. */
void history_settle(void);

void history_write(void);
