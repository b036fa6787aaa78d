/* A program that uses jemalloc's statistics if it finds jemalloc, and then relies on all of it. */
#include <dlfcn.h>

#include "support/common.h"

__attribute__((weak)) int mallctl(const char *name, void *old, size_t *old_size, void *new,
                                  size_t new_size);

int main(void) {
    MUST(dlsym(RTLD_DEFAULT, "mallctl") == mallctl);
    if (!mallctl) return puts("absent") < 0;
    const char *version;
    size_t allocated, size = sizeof(size_t);
    void *block = touched(8 * MB);
    MUST(mallctl("version", &version, &size, NULL, 0) == 0);
    MUST(mallctl("epoch", NULL, NULL, &(uint64_t){1}, sizeof(uint64_t)) == 0);
    MUST(mallctl("stats.allocated", &allocated, &size, NULL, 0) == 0 && allocated >= 8 * MB);
    free(block);
    return puts("present") < 0;
}
