/* The calls with which a program confines itself. Tenure gives up what the confinement is meant to
 * take away, and no pause runs while the call is being made. */
#pragma once

#include <stdbool.h>

bool sandbox_is_call(long number, const long arguments[6]);

/* For such a call. `make` passes it on, and returns as the C library does. */
long sandbox_call(long number, const long arguments[6], long (*make)(long, const long[6]));

/* Call before making a child that runs in this memory, so that it can be told from its parent. */
void sandbox_expect_borrower(void);
