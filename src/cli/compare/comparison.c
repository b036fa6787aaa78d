#include "cli/compare/comparison.h"

#include <err.h>
#include <gnu/lib-names.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "cli/compare/streams.h"
#include "cli/progress.h"
#include "cli/support.h"

/* Kept from children, in whose peak memory a long series would otherwise show. */
static double *allocate_samples(size_t runs) {
    size_t size = runs * sizeof(double);
    void *samples = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (samples == MAP_FAILED || madvise(samples, size, MADV_DONTFORK))
        err(EXIT_TROUBLE, "cannot map memory for %zu runs", runs);
    return samples;
}

static struct environment environment_for(const struct column *column) {
    struct environment environment = environment_inherit();
    if (column->runtime) environment_preload(&environment, column->runtime);
    environment_preload(&environment, column->library);
    environment_add_options(&environment, column->options);
    environment_set(&environment, "TENURE_COLUMN", column->name);
    return environment;
}

/* Round 0 is the warm-up. It carries the probe, so that the timed rounds need not. */
static struct trial run_round(const struct comparison *comparison, struct column *column,
                              size_t round) {
    if (round == 0) progress_show("warming up: %s", column->name);
    if (round > 0) progress_show("run %zu of %zu: %s", round, comparison->runs, column->name);

    const struct command *command = &comparison->command;
    struct environment environment = environment_for(column);
    struct trial trial = round ? trial_run(command, &environment)
                               : proof_run(&column->proof, command, &environment, column->library);
    environment_free(&environment);
    progress_clear();

    /* glibc has no operator new with which to displace a linked allocator's. The C++ runtime has.
     */
    if (round == 0 && column->proof.runtime && !column->runtime &&
        strcmp(column->library, LIBC_SO) == 0) {
        column->runtime = formatted("%s", column->proof.runtime);
        proof_free(&column->proof);
        trial_close(&trial);
        return run_round(comparison, column, round);
    }
    column->failure = trial_failure(&trial);
    for (size_t metric = 0; round && metric < METRIC_COUNT; metric++)
        column->samples[metric][round - 1] = trial.metrics[metric];
    return trial;
}

static void check_output(struct column *column, const struct trial *trial,
                         const struct trial *reference) {
    if (!streams_equal(trial->output, reference->output)) column->output_differs = true;
    if (!column->other_errors && !streams_equal(trial->errors, reference->errors))
        column->other_errors = streams_last_line(trial->errors);
}

void comparison_measure(struct comparison *comparison) {
    struct column *columns = comparison->columns;
    size_t count = comparison->column_count;
    for (size_t i = 0; i < count; i++)
        for (size_t metric = 0; metric < METRIC_COUNT; metric++)
            columns[i].samples[metric] = allocate_samples(comparison->runs);

    struct trial reference = run_round(comparison, &columns[0], 0);
    if (columns[0].failure)
        errx(EXIT_FAILURE, "nothing to compare: under %s, %s %s", columns[0].name,
             comparison->command.arguments[0], columns[0].failure);

    for (size_t round = 0; round <= comparison->runs; round++) {
        for (size_t turn = round == 0 ? 1 : 0; turn < count; turn++) {
            /* Each round starts one column later, so that none always has the same place. */
            struct column *column = &columns[(round + turn) % count];
            if (column->failure) continue;
            struct trial trial = run_round(comparison, column, round);
            if (!column->failure && !comparison->ignore_output)
                check_output(column, &trial, &reference);
            trial_close(&trial);
        }
    }
    trial_close(&reference);
}
