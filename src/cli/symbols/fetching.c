#include "cli/symbols/fetching.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <err.h>
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/progress.h"
#include "cli/support.h"

#define CLIENT_LIBRARY "libdebuginfod.so.1"

static __typeof__(debuginfod_begin) *begin;
static __typeof__(debuginfod_find_debuginfo) *find;

void fetching_enable(void) {
    const char *servers = getenv(DEBUGINFOD_URLS_ENV_VAR);
    if (!servers || !servers[strspn(servers, " \t")])
        errx(EXIT_TROUBLE,
             "--debuginfod needs the address of a server in " DEBUGINFOD_URLS_ENV_VAR);
    void *library = dlopen(CLIENT_LIBRARY, RTLD_NOW);
    if (!library || !(begin = dlsym(library, "debuginfod_begin")) ||
        !(find = dlsym(library, "debuginfod_find_debuginfo")))
        errx(EXIT_TROUBLE, "--debuginfod needs elfutils' client: %s", dlerror());
}

bool fetching_is_enabled(void) { return find != NULL; }

char *fetching_find(const char *build_id) {
    static debuginfod_client *client;
    static bool has_warned;
    if (!find || !*build_id) return NULL;
    if (!client) client = allocated(begin());
    progress_show("tenure: fetching debug files");
    char *path = NULL;
    int result = find(client, (const unsigned char *)build_id, 0, &path);
    progress_clear();
    if (result >= 0) {
        close(result);
        return path;
    }
    if (result != -ENOENT && !has_warned) warnx("cannot fetch debug files: %s", strerror(-result));
    has_warned |= result != -ENOENT;
    return NULL;
}
