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
    char *silent; /* a process of the server that made no report, or NULL */
};

/* These go around a trial, and add the probe to an environment that preloads `library`. If there is
 * a stray program, the proof names its provider. */
void proof_begin(struct environment *environment);
struct proof proof_end(const struct trial *trial, const char *library);

void proof_free(struct proof *proof);

static inline bool proof_holds(const struct proof *proof) {
    return proof->provider && !proof->stray && !proof->silent;
}

static inline const char *proof_provider(const struct proof *proof) {
    return proof->provider && !proof->silent ? proof->provider : "unknown";
}

/* Tells whether the loader finds the library, which the environment preloads, and takes malloc from
 * it. Gives the last line of standard error as a new string: the library's word on its settings. */
bool proof_library_serves_malloc(const char *library, struct environment *environment,
                                 char **remark);

#endif
