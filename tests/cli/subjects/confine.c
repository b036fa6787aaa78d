/* Preloaded into server.c. Before each answer the process forbids itself to return from a signal
 * handler, by the route that $ROUTE names. */
#include "../../support/filters.h"

int fflush(FILE *stream) {
    const char *route = getenv("ROUTE");
    if (route) KILL_FOR((enum route)atoi(route), SYS_rt_sigreturn);
    return fflush_unlocked(stream);
}
