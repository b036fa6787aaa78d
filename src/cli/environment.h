/* The environment for a command, built without touching this program's own. */
#ifndef TENURE_CLI_ENVIRONMENT_H
#define TENURE_CLI_ENVIRONMENT_H

#include <stddef.h>

#include "base/options.h"

struct environment {
    char *entries; /* an envz vector */
    size_t size;
};

struct environment environment_inherit(void);
void environment_free(struct environment *environment);

void environment_set(struct environment *environment, const char *name, const char *value);
void environment_unset(struct environment *environment, const char *name);

/* Puts the library ahead of those already in LD_PRELOAD, so that its malloc wins. Ends the program
 * if LD_PRELOAD cannot hold the path. */
void environment_preload(struct environment *environment, const char *library);

/* Puts the pairs, if not NULL, after those already in TENURE_OPTIONS, so that they override. */
void environment_add_options(struct environment *environment, const char *pairs);

/* What TENURE_OPTIONS sets; the rest is zero. */
struct options environment_options(const struct environment *environment);

/* Returns a new array for exec, which points into the environment. */
char **environment_vector(const struct environment *environment);

#endif
