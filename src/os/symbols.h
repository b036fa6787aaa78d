/* The dynamic symbols of loaded libraries, of which the program is the first. Unlike dlsym, these
 * functions take no lock, never allocate, leave dlerror alone and call nothing that a sanitizer
 * intercepts. So they serve before any constructor, and in a signal handler. */
#pragma once

#include <link.h>

#include "base/bits.h"

struct library {
    const struct link_map *map; /* NULL past the end of a walk */
    ElfW(Sym) * symbols;
    const char *names;
};

struct library os_library(const struct link_map *map);
/* NULL if the address is in none. */
const struct link_map *os_library_at(const void *address);
/* The end of the last page of the library that holds the address, or 0. */
uintptr_t os_library_end(uintptr_t address);
const struct link_map *os_own_library(void);
/* Its soname, or "". */
const char *os_library_name(const struct library *library);

/* An entry of the dynamic section, or 0 if there is none. */
uintptr_t os_library_number(const struct link_map *map, long tag);
void *os_library_table(const struct link_map *map, long tag);

/* Walks the libraries that Tenure hides, in the order of look-up. The C library is the last, and
 * the only one if it was loaded ahead of us. None of them is ever unloaded. */
struct library os_first_hidden_library(void);
struct library os_next_hidden_library(const struct library *library);
struct library os_c_library(void);

/* The definition after `previous`, which is NULL at first: a name has one for each version. */
ElfW(Sym) * os_symbol_find(const struct library *library, const char *name, ElfW(Sym) * previous);
/* The definition after `previous`, whatever its name. */
ElfW(Sym) * os_symbol_next(const struct library *library, ElfW(Sym) * previous);
/* Of the default version, if there are several. NULL if there is none. */
void *os_symbol_address(const struct library *library, const char *name);

/* False if the program, or a library ahead of us, has a malloc of its own. */
bool os_malloc_is_ours(void);
