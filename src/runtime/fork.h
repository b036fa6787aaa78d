/* Gives a forked child a whole, unlocked heap. */
#pragma once

/* What pthread_atfork calls. */
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                      void *object);

/* Call before anyone else's handlers are registered. Ours then run closest to the fork, so that the
 * others may allocate, and may wait for threads that do. */
void fork_register_handlers(void);
