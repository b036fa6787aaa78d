/* The loader's calls that can pass over a preloaded library: RTLD_DEEPBIND, a handle, RTLD_NEXT and
 * a version all lead to the allocator that we hide, whose free cannot take our blocks. So before
 * the first such look-up, that allocator's names are rebound to our functions. */
#include <dlfcn.h>

#include "base/text.h"
#include "os/cpu.h"
#include "os/lock.h"
#include "os/next.h"
#include "os/process.h"
#include "os/rebind.h"
#include "profile/plugins.h"
#include "profile/samples.h"
#include "runtime/own_malloc.h"

enum { MAX_HEAP_FUNCTIONS = 96 };

/* Exact only among the names that we export. */
static bool is_heap_function(const char *name) {
    static const char prefixes[][sizeof "posix_memalign"] = {
        "mall",     "calloc",   "realloc", "free",    "cfree",   "posix_memalign", "aligned",
        "memalign", "valloc",   "pvalloc", "__libc_", "rallocx", "xallocx",        "sallocx",
        "dallocx",  "sdallocx", "nallocx", "_Zn",     "_Zd"};
    for (size_t index = 0; index < COUNT_OF(prefixes); index++)
        if (text_starts_with(name, prefixes[index])) return true;
    return false;
}

static void rebind_hidden_allocators(void) {
    static BULKY struct rebinding list[MAX_HEAP_FUNCTIONS];
    size_t count = 0;
    struct library own = os_library(os_own_library());
    for (ElfW(Sym) *symbol = NULL; (symbol = os_symbol_next(&own, symbol));) {
        const char *name = own.names + symbol->st_name;
        if (!is_heap_function(name)) continue;
        CHECK(count < COUNT_OF(list));
        list[count++] = (struct rebinding){name, os_symbol_address(&own, name)};
    }
    for (struct library library = os_first_hidden_library(); library.map;
         library = os_next_hidden_library(&library))
        if (os_symbol_find(&library, "malloc", NULL)) os_rebind_definitions(&library, list, count);
}

/* The caller may hold the loader's lock, so nothing here waits for that. */
static void share_heap(void) {
    static PER_PROCESS struct lock lock; /* before that of os/rebind.c */
    static bool is_shared;
    if (__atomic_load_n(&is_shared, __ATOMIC_ACQUIRE)) return;
    next_resolve_all();
    lock_acquire(&lock);
    if (!is_shared) rebind_hidden_allocators();
    __atomic_store_n(&is_shared, true, __ATOMIC_RELEASE);
    lock_release(&lock);
}

static void before_opening(const char *name, const void *flags) {
    if (process_options.mode == MODE_AUDIT) plugins_note(name);
    samples_before_opening();
    if ((uintptr_t)flags & RTLD_DEEPBIND && !program_has_own_malloc()) share_heap();
}

/* Whoever gets the C library's own dlopen or dlsym is not heard from again. */
static void before_look_up(const struct cpu_call *call) {
    const char *name = cpu_call_word(call, 1);
    bool is_of_heap = is_heap_function(name);
    if (!is_of_heap && !text_starts_with(name, "dl")) return;
    struct library own = os_library(os_own_library());
    if (!os_symbol_find(&own, name, NULL) || os_library_at(call->return_address) == own.map) return;
    /* The caller may be the program's malloc, so whether that passes calls on cannot be tried. */
    if (!os_malloc_is_ours()) return;
    share_heap();
    if (is_of_heap) next_skip_forwarder(call->return_address, name);
}

CPU_DETOUR(dlopen) {
    before_opening(cpu_call_word(call, 0), cpu_call_word(call, 1));
    return NEXT(dlopen);
}

/* Another namespace has a C library and a heap of its own, as it does without us. */
CPU_DETOUR(dlmopen) {
    if ((Lmid_t)cpu_call_word(call, 0) == LM_ID_BASE)
        before_opening(cpu_call_word(call, 1), cpu_call_word(call, 2));
    return NEXT(dlmopen);
}

CPU_DETOUR(dlsym) {
    if (cpu_call_word(call, 0) != RTLD_DEFAULT) before_look_up(call);
    return NEXT(dlsym);
}

CPU_DETOUR(dlvsym) {
    before_look_up(call);
    return NEXT(dlvsym);
}
