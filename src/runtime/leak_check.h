/* A check for leaks that the program itself asks for. */
#pragma once

#include <stdbool.h>

/* LeakSanitizer's. */
enum { LEAK_CHECK_STATUS = 23 };

/* Returns whether there are any, after reporting them on standard error. */
bool leak_check_run(void);
