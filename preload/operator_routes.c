/* All that is rare in new and delete. C can neither throw nor catch, so whatever might need to is
 * handed to the C++ runtime's own definition of the form, whose malloc is ours. */
#include <stdlib.h>

#include "base/text.h"
#include "operators.h"
#include "os/loaded.h"
#include "os/message.h"
#include "runtime/own_malloc.h"

/* Names in place, and not pointers to them, which the loader would have to relocate. */
#define FORM_NAME(symbol, form) [form] = #symbol,
static const char names[FORM_LIMIT][sizeof "_ZdaPvSt11align_val_tRKSt9nothrow_t"] = {
    NEW_FORMS(FORM_NAME) DELETE_FORMS(FORM_NAME)};

bool operator_is_direct[FORM_LIMIT];

/* Without a function, the form is direct or else calls the program's malloc family. */
static BULKY struct route {
    void *function;
    unsigned form; /* of that function */
    bool is_known;
} routes[FORM_LIMIT];

/* The form that the standard has this one call. The last in each chain gives itself. */
static unsigned basis_of(unsigned form) {
    return form & (NOTHROW | SIZED) ? form & ~(NOTHROW | SIZED) : form & ~ARRAY;
}

static bool is_runtime(const struct link_map *object) {
    const char *name = os_object_name(object);
    return text_starts_with(name, "libstdc++.so") || text_starts_with(name, "libc++.so") ||
           text_starts_with(name, "libc++abi.so");
}

/* Also a library that was linked with a static one. */
static bool holds_runtime(const struct link_map *object) {
    return is_runtime(object) || os_object_symbol(object, "_ZSt15get_new_handlerv");
}

/* Ours hides the definition in a library of the program's. One that comes with a malloc belongs to
 * an allocator, which Tenure is there to displace. */
static void *hidden_replacement(unsigned form) {
    struct definition hidden = os_defined_behind(names[form]);
    if (!hidden.address || is_runtime(hidden.object)) return NULL;
    return os_object_symbol(hidden.object, "malloc") && !program_has_own_malloc() ? NULL
                                                                                  : hidden.address;
}

static bool program_defines_malloc_family(void) {
    return AHEAD(malloc) || AHEAD(free) || AHEAD(aligned_alloc) || AHEAD(posix_memalign);
}

/* A definition of this same form ahead of ours is left out: it can only be passing the call on. */
static struct route find_route(unsigned form) {
    struct route route = {hidden_replacement(form), form, true};
    if (route.function) return route;
    while (!route.function && basis_of(route.form) != route.form) {
        route.form = basis_of(route.form);
        route.function = os_defined_ahead(names[route.form]).address;
        if (!route.function) route.function = hidden_replacement(route.form);
    }
    if (!route.function && !program_defines_malloc_family()) {
        STORE(operator_is_direct[form], true);
        return route;
    }
    /* The runtime makes exactly the calls that the program expects. */
    void *standard = os_defined_behind_in(names[form], is_runtime).address;
    return standard ? (struct route){standard, form, true} : route;
}

/* Threads that race find the same. */
static struct route route_of(unsigned form) {
    struct route *known = &routes[form];
    if (LIKELY(__atomic_load_n(&known->is_known, __ATOMIC_ACQUIRE)))
        return (struct route){LOAD(known->function), LOAD(known->form), true};
    runtime_mode();
    struct route route = find_route(form);
    STORE(known->function, route.function);
    STORE(known->form, route.form);
    __atomic_store_n(&known->is_known, true, __ATOMIC_RELEASE);
    return route;
}

/* Stands for std::nothrow, which is empty. A form that takes none ignores it. */
static const char nothrow;

static void *call_new(void *function, size_t size, size_t alignment, unsigned form) {
    return form & ALIGNED
               ? ((void *(*)(size_t, size_t, const void *))function)(size, alignment, &nothrow)
               : ((void *(*)(size_t, const void *))function)(size, &nothrow);
}

/* A runtime that was opened later can be closed, and another plug-in may have another. */
static void *runtime_definition(unsigned form, void *caller) {
    void *function = os_defined_behind_in(names[form], is_runtime).address;
    return function ? function : os_defined_later_in(names[form], holds_runtime, caller);
}

void *operator_new_failed(size_t size, size_t alignment, unsigned form, void *caller) {
    void *function = runtime_definition(form, caller);
    /* A runtime may round a larger size up to 0, and succeed. */
    if (function) return call_new(function, min_size(size, PTRDIFF_MAX), alignment, form);
    if (form & NOTHROW) return NULL;
    os_die("operator new(%zu): no memory, and no C++ runtime to throw std::bad_alloc", size);
}

static void *allocate_for(size_t size, size_t alignment, unsigned form) {
    if (size > PTRDIFF_MAX || (form & ALIGNED && !is_power_of_two(alignment))) return NULL;
    if (!program_defines_malloc_family())
        return mode_allocate(runtime_mode(), size, max_size(alignment, MIN_ALIGNMENT),
                             BY_NEW + form);
    size = max_size(size, 1);
    if (!(form & ALIGNED)) return (AHEAD(malloc) ?: malloc)(size);
    alignment = max_size(alignment, sizeof(void *));
    return (AHEAD(aligned_alloc) ?: aligned_alloc)(alignment, align_up(size, alignment));
}

void *operator_route_new(size_t size, size_t alignment, unsigned form, void *caller) {
    struct route route = route_of(form);
    if (!route.function) {
        void *block = allocate_for(size, alignment, form);
        return block ? block : operator_new_failed(size, alignment, form, caller);
    }
    void *catcher = form & ~route.form & NOTHROW ? runtime_definition(form, caller) : NULL;
    return call_new(catcher ? catcher : route.function, size, alignment, form);
}

void operator_route_delete(void *block, size_t size, size_t alignment, unsigned form) {
    struct route route = route_of(form);
    uintptr_t tag = (uintptr_t)&nothrow;
    void (*function)(void *, uintptr_t, uintptr_t) = route.function;
    if (!function)
        (AHEAD(free) ?: free)(block);
    else if (route.form & SIZED)
        function(block, size, alignment);
    else
        function(block, form & ALIGNED ? alignment : tag, tag);
}
