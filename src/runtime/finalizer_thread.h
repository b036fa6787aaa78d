/* The one lasting thread of Tenure's own, which only a program that sets a finalizer has. It takes
 * none of the program's signals, and ends when the program's last thread does. */
#pragma once

#include <stdbool.h>

/* Returns whether it is running. */
bool finalizer_thread_start(void);
/* A forked child has one if its parent had. */
void finalizer_thread_start_in_child(void);

/* 0 if it is not running. */
int finalizer_thread_id(void);
bool finalizer_thread_is_this(void);
