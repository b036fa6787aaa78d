/* The names of functions, from the linker's form to the reader's. Each result is a new string. */
#ifndef TENURE_CLI_SYMBOLS_NAMES_H
#define TENURE_CLI_SYMBOLS_NAMES_H

#include <stdbool.h>

bool symbol_is_rust(const char *symbol);

/* The name as it stands in the source. */
char *symbol_demangled(const char *symbol);

/* Leaves out long lists of template arguments, and if need be of parameters. */
char *name_shortened(const char *name);

#endif
