/* In audit mode, a handler stands in for each default action that would end the process. It makes
 * the last report and then lets the signal do what it would have done. */
#pragma once

#include <signal.h>
#include <stdbool.h>

void fatal_signals_start(void);

/* Call before a seccomp filter takes effect. Under one that bars pauses, a handler might be unable
 * to let the signal end the process. */
void fatal_signals_review(void);

/* Call after the program has set a signal's action to SIG_DFL. */
void fatal_signals_stand_in(int signal);

/* If so the program must be told SIG_DFL: some install their own handler only over that. */
bool fatal_signals_is_stand_in(sighandler_t handler);
