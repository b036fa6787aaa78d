/* Changes what names are bound to, in this process's copy of the loader's tables. Where the
 * kernel refuses, they stay as they were. */
#pragma once

#include "os/symbols.h"

struct rebinding {
    const char *name;
    void *function;
};

/* From now on, a look-up that finds one of these names in the library yields the new function.
 * Changes all of them or none. */
void os_rebind_definitions(const struct library *library, const struct rebinding *list,
                           size_t count);

/* Changes the references to `old`, by that name, that the loader has bound already. */
void os_rebind_references(struct rebinding rebinding, void *old);
