#include "cli/findings/wrappers.h"

#include <fnmatch.h>
#include <string.h>

#include "cli/support.h"

/* Matched without regard to case. They go by the end of a name: malloc_table_init is no wrapper. */
static const char *const functions[] = {
    "*alloc",   "*alloc[0-9]", "*alloc*_n",     "*alloc_usable*", "*alloczero",    "*allocraw*",
    "*alloc64", "*allocarray", "*alloc_or_die", "*memalign",      "*strdup",       "*strndup",
    "*memdup",  "*memdupz",    "*asprintf",     "*strdup_printf", "operator new*", NULL,
};

/* The C++ library's templates, which are compiled into the program. */
static const char *const symbols[] = {"_ZSt*", "_ZNS[tas]*", "_ZNKS[tas]*", "_ZN9__gnu_cxx*", NULL};
static const char *const files[] = {"*/include/c++/*", NULL};

static const char *const modules[] = {"libc.so.*", "libstdc++.so.*", "libc++*.so.*", "ld-linux*",
                                      NULL};

static const char **added;
static size_t added_count;

void wrappers_add(const char *pattern) { APPEND(added, added_count, pattern); }

static bool matches_any(const char *const patterns[], const char *text, int flags) {
    for (; text && *patterns; patterns++)
        if (fnmatch(*patterns, text, flags) == 0) return true;
    return false;
}

bool wrappers_include(const struct frame *frame) {
    for (size_t i = 0; i < added_count; i++) {
        const char *const pattern[] = {added[i], NULL};
        if (matches_any(pattern, frame->function, 0) || matches_any(pattern, frame->bare_name, 0))
            return true;
    }
    return matches_any(functions, frame->function, FNM_CASEFOLD) ||
           matches_any(functions, frame->bare_name, FNM_CASEFOLD) ||
           matches_any(symbols, frame->symbol, 0) || matches_any(files, frame->file, 0);
}

bool wrappers_include_module(const char *path) { return matches_any(modules, basename(path), 0); }
