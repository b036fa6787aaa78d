#include "os/next.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/lib-names.h>

#define NEXT_NAME(name) #name,
static const char names[][sizeof "malloc_usable_size"] = {NEXT_FUNCTIONS(NEXT_NAME)};

void *next_functions[NEXT_COUNT];

void *next_resolve(enum next_function function) {
    int program_errno = errno;
    void *address = dlsym(RTLD_NEXT, names[function]);
    /* Nothing comes next when the C library was loaded ahead of us. */
    if (!address) address = dlsym(dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD), names[function]);
    STORE(next_functions[function], address);
    errno = program_errno;
    return address;
}

void next_resolve_all(void) {
    for (enum next_function function = 0; function < NEXT_COUNT; function++)
        next_function(function);
}
