/* Code that allocates on its caller's behalf, and so makes a poor name for a site. */
#ifndef TENURE_CLI_FINDINGS_WRAPPERS_H
#define TENURE_CLI_FINDINGS_WRAPPERS_H

#include "cli/symbols/module.h"

/* Takes a shell pattern for function names. */
void wrappers_add(const char *pattern);

/* Whether it is in the library of C, C++ or Rust. Any such frame is a wrapper. */
bool wrappers_is_standard(const struct frame *frame);

bool wrappers_include(const struct frame *frame);
bool wrappers_include_module(const char *path);

#endif
