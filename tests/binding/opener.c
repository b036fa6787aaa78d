/* A library of the host's. It is behind the preloaded one in the order of look-up, its constructor
 * runs first, and only its RUNPATH leads to the plug-in. */
#include <dlfcn.h>
#include <stdlib.h>

void *open_by_runpath(void);
void *look_up_next(const char *name);

void *opened_early;

void *open_by_runpath(void) { return dlopen("plugin.so", RTLD_LAZY | RTLD_DEEPBIND); }
void *look_up_next(const char *name) { return dlsym(RTLD_NEXT, name); }

__attribute__((constructor)) static void start(void) {
    if (getenv("OPEN_EARLY")) opened_early = dlopen("$ORIGIN/plugin.so", RTLD_NOW | RTLD_DEEPBIND);
}
