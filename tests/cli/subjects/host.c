/* host chdir|unlink|searched: uses ./plugin.so, which its name no longer leads to. */
#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    void *plugin = dlopen(strcmp(argv[1], "searched") ? "./plugin.so" : "plugin.so", RTLD_NOW);
    if (!plugin || (strcmp(argv[1], "unlink") ? chdir("/") : unlink("plugin.so"))) return 1;
    ((void (*)(void))dlsym(plugin, "plugin_work"))();
    return dlclose(plugin);
}
