/* log=FILE. The caller serialises these. */
#ifndef TENURE_GC_LOG_H
#define TENURE_GC_LOG_H

/* An empty name turns the log off. A relative one is resolved now. */
void log_open(const char *name);

/* After fork, when %p in the name has a new value. */
void log_reopen(void);

__attribute__((format(printf, 1, 2))) void log_line(const char *format, ...);

#endif
