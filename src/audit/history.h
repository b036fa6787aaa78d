/* Writes what the tally knows of the whole heap: its peak, its churn and its timeline. */
#pragma once

void history_write(void);
