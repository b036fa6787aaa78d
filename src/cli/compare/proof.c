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

static struct proof read_records(FILE *records, const char *library) {
    struct proof proof = {0};
    char *program = NULL, *provider = NULL;
    size_t program_capacity = 0, provider_capacity = 0;
    while (getdelim(&program, &program_capacity, '\0', records) > 0 &&
           getdelim(&provider, &provider_capacity, '\0', records) > 0) {
        proof.programs++;
        if (proof.stray) continue;
        free(proof.provider);
        proof.provider = formatted("%s", provider);
        if (!is_library(provider, library)) proof.stray = formatted("%s", program);
    }
    free(program);
    free(provider);
    return proof;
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
    free(proof.provider);
    free(proof.stray);
    return serves;
}
