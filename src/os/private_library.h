/* A copy of a shared library that the loader does not know about.
 *
 * What dlopen loads, and all that it depends on, is the process's one library of that name from
 * then on. A program that brings its own build would get the system's instead. */
#pragma once

#include "os/symbols.h"

/* Gives the address for one of the library's undefined names, or NULL if it has none. */
typedef void *os_import(const char *name);

/* Finds the file by LD_LIBRARY_PATH, in `directory` or in the loader's cache, and maps it. Nothing
 * else is loaded, no constructor runs, and its thread-local variables cannot be used. Fills in
 * `map` as far as os/symbols.h needs. Takes no lock and does not allocate. */
bool os_private_library_load(const char *name, const char *directory, os_import *import,
                             struct link_map *map);
