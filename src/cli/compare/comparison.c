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
static void *allocate_series(size_t runs, size_t each) {
    size_t size = runs * each;
    void *series = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (series == MAP_FAILED || madvise(series, size, MADV_DONTFORK))
        err(EXIT_TROUBLE, "cannot map memory for %zu runs", runs);
    return series;
}

static struct environment with_options(const struct comparison *comparison,
                                       const struct column *column, const char *options) {
    struct environment environment = environment_inherit();
    environment_add_options(&environment, options);
    for (size_t i = 0; i < comparison->variable_count; i++) {
        const struct variable *variable = &comparison->variables[i];
        if (strcmp(variable->column, column->name) != 0) continue;
        if (strcmp(variable->name, "TENURE_OPTIONS") == 0)
            environment_add_options(&environment, variable->value);
        else
            environment_set(&environment, variable->name, variable->value);
    }
    if (column->runtime) environment_preload(&environment, column->runtime);
    environment_preload(&environment, column->library);
    environment_set(&environment, "TENURE_COLUMN", column->name);
    return environment;
}

struct environment column_environment(const struct comparison *comparison,
                                      const struct column *column) {
    return with_options(comparison, column, NULL);
}

static unsigned extras_of(const struct column *column, size_t round) {
    return (column->compacts ? MEMORY_MERGED : 0) |
           (column->is_tenure && !round ? MEMORY_SPLIT : 0);
}

static void run_server(const struct comparison *comparison, const struct column *column,
                       size_t round, const struct environment *environment, struct trial *trial) {
    struct environment clients = environment_inherit();
    environment_unset(&clients, "LD_PRELOAD");
    environment_set(&clients, "TENURE_COLUMN", column->name);
    server_run(trial, &(struct server_run){
                          .service = &comparison->service,
                          .command = &comparison->command,
                          .environment = environment,
                          .client_environment = &clients,
                          .extras = extras_of(column, round),
                          .is_first = !round && column == comparison->columns && !column->runtime,
                          .is_warm_up = !round,
                      });
    environment_free(&clients);
}

static void read_metrics(struct comparison *comparison, struct trial *trial) {
    if (!comparison->metric_count || trial->failure) return;
    char *output = streams_text(trial->output), *errors = streams_text(trial->errors);
    for (size_t i = 0; i < comparison->metric_count && !trial->failure; i++)
        trial->failure =
            metric_read(&comparison->metrics[i], output, errors, &trial->figures[FIRST_METRIC + i]);
    if (trial->failure) {
        char *words = streams_last_lines(*output ? trial->output : trial->errors, 2);
        char *failure = formatted("%s; the output ends '%s'", trial->failure, words);
        free(words);
        free(trial->failure);
        trial->failure = failure;
    }
    free(output);
    free(errors);
}

static void record(const struct comparison *comparison, struct column *column, size_t run,
                   const struct trial *trial) {
    for (size_t i = 0; i < FIRST_METRIC + comparison->metric_count; i++)
        column->samples[i][run] = trial->figures[i];
    column->timelines[run] = trial->sampler.timeline;
    column->left_others |= trial->left_others;
    column->is_overstated |= trial->sampler.is_overstated;
}

/* Round 0 is the warm-up. It carries the probe, so that the timed rounds need not. */
static struct trial run_round(struct comparison *comparison, struct column *column, size_t round) {
    if (round == 0) progress_show("warming up: %s", column->name);
    if (round > 0) progress_show("run %zu of %zu: %s", round, comparison->runs, column->name);

    struct environment environment = with_options(comparison, column, column->options);
    column->compacts = environment_options(&environment).compact;
    struct trial trial = trial_open();
    if (round == 0) proof_begin(&environment);
    if (comparison->service.load)
        run_server(comparison, column, round, &environment, &trial);
    else
        trial_run(&trial, &comparison->command, &environment, extras_of(column, round));
    if (round == 0) {
        column->proof = proof_end(&trial, column->library);
        column->split = trial.sampler.split;
        column->warm_up_peak = trial.sampler.peak;
    }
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
    read_metrics(comparison, &trial);
    if (trial.failure) column->failure = formatted("%s", trial.failure);
    if (round > 0) record(comparison, column, round - 1, &trial);
    return trial;
}

static void check_output(struct column *column, const struct trial *trial,
                         const struct trial *reference) {
    if (!streams_equal(trial->output, reference->output)) column->output_differs = true;
    if (!column->other_errors && !streams_equal(trial->errors, reference->errors))
        column->other_errors = streams_last_lines(trial->errors, 1);
}

void comparison_measure(struct comparison *comparison) {
    struct column *columns = comparison->columns;
    size_t count = comparison->column_count;
    for (size_t i = 0; i < count; i++) {
        for (size_t figure = 0; figure < FIRST_METRIC + comparison->metric_count; figure++)
            columns[i].samples[figure] = allocate_series(comparison->runs, sizeof(double));
        columns[i].timelines = allocate_series(comparison->runs, sizeof(struct timeline));
    }

    struct trial reference = run_round(comparison, &columns[0], 0);
    if (columns[0].failure)
        errx(EXIT_FAILURE, "nothing to compare: under %s, %s", columns[0].name, columns[0].failure);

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

/* Less than the least is what any program has in stacks and data. A far higher peak may be a burst
 * on the heap that fell between two samples. */
static bool is_bypassed(const struct column *column) {
    enum { LEAST_BYTES = 8 << 20, TIMES_THE_HEAP = 9 };
    size_t elsewhere = column->split.elsewhere;
    return elsewhere >= LEAST_BYTES && elsewhere >= TIMES_THE_HEAP * column->split.heap &&
           (double)elsewhere >= column->warm_up_peak / 2;
}

const struct column *comparison_bypassed_column(const struct comparison *comparison) {
    const struct column *found = NULL;
    for (size_t i = comparison->column_count; i-- > 0;) {
        const struct column *column = &comparison->columns[i];
        if (!column->is_tenure || !column_is_sound(column)) continue;
        if (!is_bypassed(column)) return NULL;
        found = column;
    }
    return found;
}
