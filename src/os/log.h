/* log=FILE. */
#pragma once

/* Call once. An empty name turns the log off, and a relative one is resolved now. */
void log_open(const char *name);

/* The caller holds a lock that fork takes, so no child finds the log's own lock held. */
__attribute__((format(printf, 1, 2))) void log_line(const char *format, ...);
