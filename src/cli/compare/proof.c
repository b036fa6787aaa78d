#include "cli/compare/proof.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/compare/probe.h"
#include "cli/compare/streams.h"
#include "cli/library.h"
#include "cli/support.h"

/* A program that takes its malloc from a library, as this one does unless it is sanitized. */
#ifdef __SANITIZE_ADDRESS__
#define HARMLESS_PROGRAM "/bin/true"
#else
#define HARMLESS_PROGRAM "/proc/self/exe"
#endif

/* The loader knows a library by the path that it was given, or by where it found a bare name. */
static bool is_library(const char *provider, const char *library) {
    return strcmp(strchr(library, '/') ? provider : basename(provider), library) == 0;
}

static void judge_record(struct proof *proof, char *const fields[], const char *library) {
    proof->programs++;
    if (proof->stray) return;
    free(proof->provider);
    proof->provider = formatted("%s", fields[PROBE_MALLOC]);
    if (is_library(fields[PROBE_MALLOC], library)) {
        if (!*fields[PROBE_NEW] || is_library(fields[PROBE_NEW], library)) return;
        proof->new_provider = formatted("%s", fields[PROBE_NEW]);
        if (*fields[PROBE_RUNTIME]) proof->runtime = formatted("%s", fields[PROBE_RUNTIME]);
    }
    proof->stray = formatted("%s", fields[PROBE_PROGRAM]);
}

static struct proof read_records(FILE *records, const char *library) {
    struct proof proof = {0};
    char *fields[PROBE_FIELDS] = {0};
    size_t capacities[PROBE_FIELDS] = {0};
    for (size_t i = 0; getdelim(&fields[i], &capacities[i], '\0', records) > 0;
         i = (i + 1) % PROBE_FIELDS)
        if (i == PROBE_FIELDS - 1) judge_record(&proof, fields, library);
    for (size_t i = 0; i < PROBE_FIELDS; i++) free(fields[i]);
    return proof;
}

void proof_free(struct proof *proof) {
    free(proof->provider);
    free(proof->stray);
    free(proof->new_provider);
    free(proof->runtime);
}

struct trial proof_run(struct proof *proof, const struct command *command,
                       struct environment *environment, const char *library) {
    /* Reached through /proc, the file needs no name to clean up and no inherited descriptor. */
    FILE *records = streams_temporary();
    char *path = formatted("/proc/%d/fd/%d", getpid(), fileno(records));
    char *probe = library_find_probe();
    environment_set(environment, PROBE_FILE_VARIABLE, path);
    environment_preload(environment, probe);
    struct trial trial = trial_run(command, environment);
    *proof = read_records(records, library);
    fclose(records);
    free(probe);
    free(path);
    return trial;
}

/* dlopen cannot tell: it refuses allocators that need static thread-local storage. */
bool proof_library_serves_malloc(const char *library) {
    const struct command harmless = {(char *[]){(char[]){"tenure"}, (char[]){"--version"}, NULL},
                                     HARMLESS_PROGRAM};
    struct environment environment = environment_inherit();
    environment_preload(&environment, library);
    struct proof proof;
    struct trial trial = proof_run(&proof, &harmless, &environment, library);
    bool serves = proof_holds(&proof);
    trial_close(&trial);
    environment_free(&environment);
    proof_free(&proof);
    return serves;
}
