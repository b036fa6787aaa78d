#include "cli/symbols/names.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "base/text.h"
#include "cli/support.h"

/* Room for <int, std::string>, and for a name with its file on one line of a wide terminal. */
enum { MAX_ARGUMENTS_BYTES = 24, MAX_NAME_BYTES = 100 };

/* Rust's older scheme is C++'s, with a hash as the last part. */
bool symbol_is_rust(const char *symbol) {
    return fnmatch("_R[A-Z]*", symbol, 0) == 0 ||
           fnmatch("_ZN*17h????????????????E*", symbol, 0) == 0;
}

/* A compiler's suffix, as in parse.isra.0, means nothing to the reader. Other dots are Go's. */
static bool is_suffix(const char *text) {
    static const char *const patterns[] = {
        ".[0-9]*",      ".isra.[0-9]*",   ".part.[0-9]*",     ".constprop.[0-9]*",
        ".cold",        ".cold.[0-9]*",   ".lto_priv.[0-9]*", ".llvm.[0-9]*",
        ".localalias*", ".__uniq.[0-9]*", "._omp_fn.[0-9]*",  ".specialized.[0-9]*"};
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
        if (fnmatch(patterns[i], text, 0) == 0) return true;
    return false;
}

char *symbol_demangled(const char *symbol) {
    char *name = symbol_is_rust(symbol) ? rust_demangle(symbol, DMGL_NO_OPTS) : NULL;
    if (!name && text_starts_with(symbol, "_Z"))
        name = cplus_demangle_v3(symbol, DMGL_PARAMS | DMGL_TYPES);
    if (name) return name;
    const char *dot = *symbol ? strchr(symbol + 1, '.') : NULL;
    return allocated(
        strndup(symbol, dot && is_suffix(dot) ? (size_t)(dot - symbol) : strlen(symbol)));
}

static void replace_all(char *text, const char *old, const char *shorter) {
    while ((text = strstr(text, old))) {
        const char *rest = text + strlen(old);
        text = mempcpy(text, shorter, strlen(shorter));
        memmove(text, rest, strlen(rest) + 1);
    }
}

/* The length of an operator's name, or of an arrow, whose signs are no brackets. */
static size_t sign_length(const char *text) {
    static const char *const signs[] = {
        "operator<=>", "operator<<=", "operator>>=", "operator<<", "operator>>",
        "operator<",   "operator>",   "operator()",  "->",         "(anonymous namespace)"};
    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++)
        if (text_starts_with(text, signs[i])) return strlen(signs[i]);
    return 0;
}

/* Returns the bracket that closes the one at `open`, or NULL. */
static char *find_close(char *open, const char *brackets) {
    size_t depth = 0;
    for (char *at = open; *at; at += sign_length(at) ?: 1) {
        depth += *at == brackets[0];
        if (*at == brackets[1] && !--depth) return at;
    }
    return NULL;
}

static void shorten_lists(char *name, const char *brackets) {
    for (char *at = name, *close; *at; at += sign_length(at) ?: 1) {
        /* In Rust's <Type as Trait> and <impl Type>, the brackets hold the name itself. */
        if (*at != brackets[0] || at == name || text_starts_with(at, "<impl ")) continue;
        if (!(close = find_close(at, brackets))) return;
        if (close - at > MAX_ARGUMENTS_BYTES + 1)
            memmove(mempcpy(at + 1, "...", strlen("...")), close, strlen(close) + 1);
    }
}

char *name_shortened(const char *name) {
    char *text = formatted("%s", name);
    replace_all(text, "std::__cxx11::", "std::");
    replace_all(text, "std::__1::", "std::");
    replace_all(text, "basic_string<char, std::char_traits<char>, std::allocator<char> >",
                "string");
    replace_all(text, "[abi:cxx11]", "");
    shorten_lists(text, "<>");
    if (strlen(text) > MAX_NAME_BYTES) shorten_lists(text, "()");
    return text;
}
