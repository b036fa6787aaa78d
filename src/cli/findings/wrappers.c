#include "cli/findings/wrappers.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/support.h"
#include "cli/symbols/names.h"

/* Matched without regard to case. They go by the end of a name: malloc_table_init is no wrapper. */
static const char *const functions[] = {
    "*alloc",
    "*alloc[0-9]",
    "*alloc*_n",
    "*alloc_usable*",
    "*alloczero",
    "*allocraw*",
    "*alloc64",
    "*allocarray",
    "*alloc_or_die",
    "*memalign",
    "*strdup",
    "*strndup",
    "*memdup",
    "*memdupz",
    "*asprintf",
    "*strdup_printf",
    "operator new*",
    "_cgo_*_Cfunc__Cmalloc",
    NULL,
};

/* The parts of the C++, Rust and Go libraries that are compiled into the program. */
static const char *const symbols[] = {
    "_ZSt*",       "_ZNS[tas]*",   "_ZNKS[tas]*", "_ZN9__gnu_cxx*", "_ZNK9__gnu_cxx*",
    "_ZZNS[tas]*", "_ZZNKS[tas]*", "__rust_*",    "__rdl_*",        "runtime.asmcgocall*",
    NULL};
static const char *const files[] = {
    "*/include/c++/*",    "/rustc/*", "/rust/deps/*", "*/rustlib/src/*", "/usr/src/rustc-*",
    "library/*/src/*.rs", NULL};
static const char *const crates[] = {"std::", "core::", "alloc::", "hashbrown::", NULL};
static const char *const mangled_crates[] = {"_3std*",       "_4core*",     "_5alloc*",
                                             "_9hashbrown*", "_7___rustc*", NULL};

static const char *const modules[] = {"libc.so.*", "libstdc++.so.*", "libc++*.so.*",
                                      "ld-linux*", "libstd-*.so",    NULL};

static const char **added;
static size_t added_count;

void wrappers_add(const char *pattern) { APPEND(added, added_count, pattern); }

static bool matches_any(const char *const patterns[], const char *text, int flags) {
    for (; text && *patterns; patterns++)
        if (fnmatch(*patterns, text, flags) == 0) return true;
    return false;
}

/* Goes by the first path in the name, which in <Type as Trait> is the type's if it has one. */
static bool is_in_standard_crate(const char *function) {
    const char *start = strstr(function, "::");
    if (!start) return false;
    while (start > function && (isalnum((unsigned char)start[-1]) || start[-1] == '_')) start--;
    for (const char *const *crate = crates; *crate; crate++)
        if (text_starts_with(start, *crate)) return true;
    return false;
}

bool wrappers_is_standard(const struct frame *frame) {
    if (frame->module && wrappers_include_module(frame->module)) return true;
    if (matches_any(symbols, frame->symbol, 0) || matches_any(files, frame->file, 0)) return true;
    if (!frame->symbol || !symbol_is_rust(frame->symbol)) return false;
    /* In the newer scheme, the first crate that is named is the one that has the code. */
    const char *crate = frame->symbol[1] == 'R' ? strstr(frame->symbol, "Cs") : NULL;
    if (crate) return matches_any(mangled_crates, strchr(crate, '_'), 0);
    /* A program's trait for a standard type has such a name too, which its file tells apart. */
    char *function = symbol_demangled(frame->symbol);
    bool is_standard = is_in_standard_crate(function) && !(frame->file && *function == '<');
    free(function);
    return is_standard;
}

bool wrappers_include(const struct frame *frame) {
    for (size_t i = 0; i < added_count; i++) {
        const char *const pattern[] = {added[i], NULL};
        if (matches_any(pattern, frame->function, 0) || matches_any(pattern, frame->bare_name, 0))
            return true;
    }
    return matches_any(functions, frame->function, FNM_CASEFOLD) ||
           matches_any(functions, frame->bare_name, FNM_CASEFOLD) || wrappers_is_standard(frame);
}

bool wrappers_include_module(const char *path) { return matches_any(modules, basename(path), 0); }
