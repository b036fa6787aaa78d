#ifndef TESTS_CASES_PLUGIN_H
#define TESTS_CASES_PLUGIN_H

#include <dlfcn.h>

#include "../support/common.h"

void **plugin_global_slot(void);
void **plugin_thread_slot(void);

static inline void *plugin_open(void) {
    void *plugin = dlopen("$ORIGIN/plugin.so", RTLD_NOW);
    REQUIRE(plugin, "%s", dlerror());
    return plugin;
}

static inline void **plugin_call(void *plugin, const char *name) {
    void **(*function)(void) = dlsym(plugin, name);
    MUST(function);
    return function();
}

#endif
