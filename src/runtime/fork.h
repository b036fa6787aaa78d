/* Gives a forked child a whole, unlocked heap. */
#ifndef TENURE_RUNTIME_FORK_H
#define TENURE_RUNTIME_FORK_H

/* What pthread_atfork calls. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                      void *object);

/* Call before anyone else's handlers are registered. Ours then run closest to the fork, so that the
 * others may allocate, and may wait for threads that do. */
void fork_register_handlers(void);

#endif
