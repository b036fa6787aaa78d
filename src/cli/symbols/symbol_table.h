/* The functions and variables that ELF symbol tables name. */
#ifndef TENURE_CLI_SYMBOLS_SYMBOL_TABLE_H
#define TENURE_CLI_SYMBOLS_SYMBOL_TABLE_H

#include <libelf.h>

#include "cli/symbols/ranges.h"

/* Either file may be NULL. */
struct ranges symbol_table_read(Elf *binary, Elf *debug);

/* Returns the name of the symbol that covers the address, never that of one merely near it, or
 * NULL. Sets *start, unless that is NULL. */
const char *symbol_table_find(const struct ranges *table, uint64_t address, uint64_t *start);

#endif
