/* Runs the workload once to learn its points, and then again with a fault at each of them.
 * TEST_SEED picks the faults, and TEST_ROUNDS says how many each point gets. */
#include <glob.h>

#include "../support/common.h"
#include "../support/process.h"
#include "cli/bytes.h"
#include "cli/findings/snapshot.h"
#include "cli/findings/tally.h"
#include "plan.h"

enum { HANG_SECONDS = 120 };

static struct plan *plan;
static int plan_file;
static char *library, *workload;

static long setting(const char *name, long otherwise) {
    const char *value = getenv(name);
    return value ? atol(value) : otherwise;
}

static int set_up(void **state) {
    plan_file = memfd_create("plan", MFD_CLOEXEC);
    MUST(ftruncate(plan_file, sizeof *plan) == 0);
    plan = mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED, plan_file, 0);
    MUST(plan != MAP_FAILED && process_enter_sandbox(state) == 0);
    const char *build = getenv("TEST_BUILD");
    return asprintf(&library, "%s/tests/faults/.libs/faulty.so", build) < 0 ||
           asprintf(&workload, "%s/tests/faults/workload", build) < 0;
}

static int run_workload(const char *options, struct fault fault) {
    *plan = (struct plan){.fault = fault};
    pid_t child = fork();
    MUST(child >= 0);
    if (child == 0) {
        MUST(setpgid(0, 0) == 0 && setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
        MUST(dup2(plan_file, PLAN_DESCRIPTOR) >= 0 && freopen("errors", "w", stderr));
        MUST(setenv("LD_PRELOAD", library, 1) == 0 && setenv("TENURE_OPTIONS", options, 1) == 0);
        execl(workload, workload, (char *)NULL);
        die("could not run %s (errno %d)", workload, errno);
    }
    int status = reap_within(child, HANG_SECONDS);
    kill(-child, SIGKILL);
    return status;
}

/* Removes the snapshots and tallies that a run has left, and returns whether each was whole. */
static bool snapshots_are_whole(void) {
    bool are_whole = true;
    glob_t found = {0};
    glob("snapshot*", 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct bytes bytes;
        struct snapshot snapshot;
        MUST(bytes_read_file(&bytes, found.gl_pathv[i]) && unlink(found.gl_pathv[i]) == 0);
        tally_replace(&bytes, (struct ending){0});
        char *problem = snapshot_parse(&snapshot, bytes.data, bytes.size);
        if (problem) print_message("%s %s\n", found.gl_pathv[i], problem);
        are_whole &= !problem;
        snapshot_free(&snapshot);
        free(problem);
        free(bytes.data);
    }
    globfree(&found);
    return are_whole;
}

static void describe(const struct point *point, int status) {
    static const char *const manners[] = {"once", "from then on", "everywhere from then on"};
    print_message("wait status %#x when call %ld gave %s at visit %lu, %s:\n", status, point->call,
                  strerrorname_np(plan->error), plan->fault.visit, manners[plan->fault.manner]);
    char command[PAGE];
    int length = snprintf(command, sizeof command, "cat errors; addr2line -fips -e '%s'", library);
    for (int depth = 1; depth < POINT_FRAMES && point->frames[depth]; depth++)
        length += snprintf(command + length, sizeof command - length, " %x", point->frames[depth]);
    MUST(fflush(stdout) == 0 && system(command) >= 0);
}

/* The first visit finds the least set up, so it is chosen as often as all the others. */
static struct fault choose_fault(const struct point *point, long round) {
    uint64_t seed = point->key + (uint64_t)setting("TEST_SEED", 1);
    unsigned state = (unsigned)(seed >> 32 ^ seed);
    enum manner manner = (rand_r(&state) + round) % MANNER_COUNT;
    state += round;
    uint64_t visit = rand_r(&state) % 2 ? 0 : rand_r(&state) % point->visits;
    return (struct fault){point->key, visit, manner, rand_r(&state)};
}

static void sweep(void **state) {
    static struct plan reference;
    char options[200];
    snprintf(options, sizeof options, "%s:verify=1:markers=2:log=log:snapshot=snapshot",
             (const char *)*state);
    assert_int_equal(run_workload(options, (struct fault){0}), 0);
    assert_true(snapshots_are_whole());
    reference = *plan;

    int runs = 0, struck = 0, refusals = 0, failures = 0;
    for (const struct point *point = reference.points; point < reference.points + MAX_POINTS;
         point++) {
        for (long round = 0; point->visits && round < setting("TEST_ROUNDS", 1); round++) {
            int status = run_workload(options, choose_fault(point, round));
            bool was_refused = status == W_EXITCODE(EXIT_REFUSED, 0);
            runs++;
            struck += plan->failing_call != 0;
            refusals += was_refused;
            if (snapshots_are_whole() && (!status || was_refused)) continue;
            failures++;
            describe(point, status);
        }
    }
    print_message("%d runs: %d met their fault, and %d were refused something\n", runs, struck,
                  refusals);
    assert_int_equal(failures, 0);
    /* Threads make a few points come and go. */
    assert_true(struck > runs / 2 && refusals > 0);
}

#define SWEEP(options) \
    { .name = (options), .test_func = sweep, .initial_state = (void *)(options) }

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        SWEEP("mode=manual"),
        SWEEP("mode=manual:compact=1"),
        SWEEP("mode=collect:compact=1"),
        SWEEP("mode=audit:check_collect=1"),
    };
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, set_up, process_leave_sandbox) != 0;
}
