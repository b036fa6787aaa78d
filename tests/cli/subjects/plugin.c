/* As a program, loads itself as a library, which leaks, and then unloads that. */
#include <dlfcn.h>
#include <stdlib.h>

static void *volatile scratch;

void plugin_work(void);

void plugin_work(void) {
    scratch = malloc(555);
    scratch = NULL;
}

int main(void) {
    void *plugin = dlopen("./plugin.so", RTLD_NOW);
    ((void (*)(void))dlsym(plugin, "plugin_work"))();
    return dlclose(plugin);
}
