/* What the service thread is given to do. Each returns whether the jobs that it added can run. */
#pragma once

#include <stdbool.h>

/* Those that the options ask for and, in a forked child, the finalizers if the parent had any. */
bool jobs_start(void);
bool jobs_start_finalizers(void);
