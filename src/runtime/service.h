/* The one thread of Tenure's own. It starts with its first job, of which a forked child has none,
 * takes none of the program's signals, and ends when the program's last thread does. */
#pragma once

#include "base/bits.h"

/* Runs about once a second, after each service_wake, and when the descriptor that it last returned
 * is readable. It returns -1 to have none watched. */
typedef int service_job(void);

/* Adding a job twice is harmless. Returns whether the thread is running. */
bool service_add(service_job *job);

/* Safe in a signal handler. */
void service_wake(void);

/* Whether it has a job in this process, and not just in one whose memory this has taken over. */
bool service_is_wanted(void);

/* 0 if it is not running. */
int service_thread_id(void);
bool service_is_this_thread(void);

/* Ends the thread for a while. If it returns true, the caller must go on to service_resume, which
 * starts a copy of the calling thread and returns whether it could. */
bool service_suspend(void);
bool service_resume(void);
