/* Source lines and inlined calls, from DWARF. */
#ifndef TENURE_CLI_SYMBOLS_SOURCE_H
#define TENURE_CLI_SYMBOLS_SOURCE_H

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

#include "cli/symbols/ranges.h"

/* Deeper inlining than this loses its innermost calls. */
enum { SOURCE_MAX_PLACES = 64 };

struct source_place {
    const char *symbol, *bare_name, *file; /* NULL if unknown */
    int line;
    bool lacks_scope; /* the language has scopes, but the symbol is only the bare name */
};

/* Returns the file's compilation units: none if it is NULL or has no DWARF. */
struct ranges source_read(Elf *elf);

/* Stores the calls that are inlined at an address, innermost first, and then the function that
 * holds them. Returns how many places that makes, which is at least one. */
size_t source_find(const struct ranges *units, uint64_t address,
                   struct source_place places[SOURCE_MAX_PLACES]);

#endif
