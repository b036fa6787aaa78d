#include "cli/compare/proof.h"

#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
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

static char *records_directory, *records_path;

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

static struct proof read_records(FILE *records, const char *library, struct processes residents) {
    struct proof proof = {0};
    bool *has_reported = zeroed(residents.count, sizeof *has_reported);
    char *fields[PROBE_FIELDS] = {0};
    size_t capacities[PROBE_FIELDS] = {0};
    for (size_t i = 0; getdelim(&fields[i], &capacities[i], '\0', records) > 0;
         i = (i + 1) % PROBE_FIELDS) {
        if (i < PROBE_FIELDS - 1) continue;
        judge_record(&proof, fields, library);
        for (size_t j = 0; j < residents.count; j++)
            has_reported[j] |= residents.entries[j].image == strtoul(fields[PROBE_IMAGE], NULL, 16);
    }
    for (size_t i = 0; i < residents.count && !proof.silent; i++)
        if (!has_reported[i]) proof.silent = formatted("%s", residents.entries[i].name);
    for (size_t i = 0; i < PROBE_FIELDS; i++) free(fields[i]);
    free(has_reported);
    return proof;
}

void proof_free(struct proof *proof) {
    free(proof->provider);
    free(proof->stray);
    free(proof->new_provider);
    free(proof->runtime);
    free(proof->silent);
}

static void remove_records(void) {
    if (records_path) unlink(records_path);
    if (records_directory) rmdir(records_directory);
    free(records_path);
    free(records_directory);
    records_path = records_directory = NULL;
}

/* A server may start as another user. So anybody may write to the file who knows its name, which
 * only the command is told. */
void proof_begin(struct environment *environment) {
    static bool is_registered;
    if (!is_registered) is_registered = atexit(remove_records) == 0;
    char *parent = realpath(streams_directory(), NULL);
    if (!parent || !(records_directory = mkdtemp(formatted("%s/tenure-XXXXXX", parent))))
        err(EXIT_TROUBLE, "cannot create a directory in %s", streams_directory());
    free(parent);
    records_path = formatted("%s/XXXXXX", records_directory);
    int file = mkostemp(records_path, O_CLOEXEC);
    if (file < 0) err(EXIT_TROUBLE, "cannot create a file in %s", records_directory);
    fchmod(file, S_IRUSR | S_IWUSR | S_IWGRP | S_IWOTH);
    chmod(records_directory, S_IRWXU | S_IXGRP | S_IXOTH);
    close(file);
    char *probe = library_find_probe();
    environment_set(environment, PROBE_FILE_VARIABLE, records_path);
    environment_preload(environment, probe);
    free(probe);
}

struct proof proof_end(const struct trial *trial, const char *library) {
    FILE *records = fopen(records_path, "re");
    if (!records) err(EXIT_TROUBLE, "cannot read %s", records_path);
    struct proof proof = read_records(records, library, trial->residents);
    fclose(records);
    remove_records();
    return proof;
}

/* dlopen cannot tell: it refuses allocators that need static thread-local storage. */
bool proof_library_serves_malloc(const char *library, struct environment *environment,
                                 char **remark) {
    const struct command harmless = {(char *[]){(char[]){"tenure"}, (char[]){"--version"}, NULL},
                                     HARMLESS_PROGRAM};
    struct trial trial = trial_open();
    proof_begin(environment);
    trial_run(&trial, &harmless, environment, 0);
    struct proof proof = proof_end(&trial, library);
    bool serves = proof_holds(&proof);
    *remark = streams_last_lines(trial.errors, 1);
    trial_close(&trial);
    proof_free(&proof);
    return serves;
}
