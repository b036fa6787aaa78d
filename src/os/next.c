#include "os/next.h"

#include "base/text.h"
#include "os/symbols.h"

#define NEXT_NAME(name) #name,
static const char names[][sizeof "malloc_usable_size"] = {NEXT_FUNCTIONS(NEXT_NAME)};

void *next_functions[NEXT_COUNT];

/* The C library's own, as next_resolve_all found them. */
static BULKY void *last_functions[NEXT_COUNT];

/* The first answer stands: a slower thread may have read a table that has since been rebound. */
static void *settle(void **place, void *address) {
    void *earlier = NULL;
    bool is_first = __atomic_compare_exchange_n(place, &earlier, address, false, __ATOMIC_ACQ_REL,
                                                __ATOMIC_ACQUIRE);
    return is_first ? address : earlier;
}

void *next_resolve(enum next_function function) {
    void *address = NULL;
    for (struct library library = os_first_hidden_library(); library.map && !address;
         library = os_next_hidden_library(&library))
        address = os_symbol_address(&library, names[function]);
    return settle(&next_functions[function], address);
}

void next_resolve_all(void) {
    struct library last = os_c_library();
    for (enum next_function function = 0; function < NEXT_COUNT; function++) {
        next_function(function);
        settle(&last_functions[function], os_symbol_address(&last, names[function]));
    }
}

void next_skip_forwarder(const void *caller, const char *name) {
    for (enum next_function function = 0; function < NEXT_COUNT; function++)
        if (text_equals(name, names[function]) && LOAD(last_functions[function]) &&
            os_library_at(next_function(function)) == os_library_at(caller))
            STORE(next_functions[function], LOAD(last_functions[function]));
}
