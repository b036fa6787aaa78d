/* Calls `run` in each plug-in that is named, and closes them all; twice. With none, its own. */
#include <dlfcn.h>
#include <stdio.h>

void run(void) __attribute__((weak));

int main(int argc, char **argv) {
    if (argc == 1) run();
    for (int round = 0; round < 2; round++) {
        void *plugins[8];
        for (int i = 1; i < argc; i++) {
            if (!(plugins[i] = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL))) return puts(dlerror()), 1;
            ((void (*)(void))dlsym(plugins[i], "run"))();
        }
        for (int i = 1; i < argc; i++) dlclose(plugins[i]);
    }
    return 0;
}
