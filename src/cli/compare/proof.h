/* Finds out whose malloc and operator new a command really gets. */
#ifndef TENURE_CLI_COMPARE_PROOF_H
#define TENURE_CLI_COMPARE_PROOF_H

#include <stdbool.h>

#include "cli/compare/trial.h"

struct proof {
    size_t programs; /* that reported */
    char *provider;  /* the file that served malloc, or NULL if no program reported */
    char *stray;     /* the first program not served by the intended library, or NULL */
    /* If only its operator new strayed: where that was, and any C++ runtime that could displace it.
     */
    char *new_provider, *runtime;
};

/* Runs the command with the probe added to an environment that preloads `library`. If there is a
 * stray program, the proof names its provider. */
struct trial proof_run(struct proof *proof, const struct command *command,
                       struct environment *environment, const char *library);

void proof_free(struct proof *proof);

static inline bool proof_holds(const struct proof *proof) {
    return proof->provider && !proof->stray;
}

/* Tells whether the loader finds the library and takes malloc from it. */
bool proof_library_serves_malloc(const char *library);

#endif
