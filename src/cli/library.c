#include "cli/library.h"

#include <err.h>
#include <libgen.h>
#include <stdlib.h>

#include "cli/support.h"

/* Places relative to the program come first, so that a build tree or a moved prefix never picks up
 * some other installation's library. */
static char *find(const char *subdirectory, const char *name) {
    char *program = realpath("/proc/self/exe", NULL);
    const char *here = program ? dirname(program) : BINDIR;
    char *places[] = {
        formatted("%s/.libs/%s", here, name),
        formatted("%s/%s/%s%s", here, LIBDIR_FROM_BINDIR, subdirectory, name),
        formatted("%s/%s%s", LIBDIR, subdirectory, name),
    };
    enum { PLACE_COUNT = sizeof places / sizeof *places };
    char *path = NULL;
    for (size_t i = 0; i < PLACE_COUNT && !path; i++) path = realpath(places[i], NULL);
    if (!path)
        errx(EXIT_TROUBLE, "cannot find %s: tried %s, %s and %s", name, places[0], places[1],
             places[2]);
    for (size_t i = 0; i < PLACE_COUNT; i++) free(places[i]);
    free(program);
    return path;
}

char *library_find_tenure(void) { return find("", "libtenure.so"); }

char *library_find_probe(void) { return find("tenure/", "malloc-probe.so"); }
