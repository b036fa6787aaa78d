/* Builds some live data, then makes garbage beside it for a collector to reclaim. */
#include "collector.h"

#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_THREADS = 2 };

struct mutator {
    const struct workload *workload;
    void **table;
    size_t count, steps;
    uint64_t random, checksum;
    size_t steps_per_request, steps_to_answer;
    double asked_at, longest_wait;
};

/* A request is as many steps as allocate this much. */
enum { REQUEST_BYTES = 64 << 10 };

static void count_step(struct mutator *mutator) {
    if (mutator->steps_to_answer--) return;
    double now = seconds_now();
    if (mutator->asked_at > 0 && now - mutator->asked_at > mutator->longest_wait)
        mutator->longest_wait = now - mutator->asked_at;
    mutator->asked_at = now;
    mutator->steps_to_answer = mutator->steps_per_request;
}

static void build(struct mutator *mutator) {
    mutator->table = allocate(mutator->count * sizeof *mutator->table);
    for (size_t i = 0; i < mutator->count; i++, count_step(mutator))
        mutator->table[i] = mutator->workload->make(&mutator->random);
    mutator->asked_at = 0;
}

static void *churn(void *argument) {
    struct mutator *mutator = argument;
    const struct workload *workload = mutator->workload;
    uint64_t random = mutator->random, checksum = 0;
    for (size_t i = 0; i < mutator->steps; i++, count_step(mutator))
        checksum = checksum_add(checksum,
                                workload->step(workload, mutator->table, mutator->count, &random));
    for (size_t i = 0; i < mutator->count; i++)
        checksum = checksum_add(checksum, workload->check(mutator->table[i]));
    mutator->checksum = checksum;
    return NULL;
}

/* Both ends of each socket pair count as a connection, with its state registered as a server would.
 * The table holds the states too, since libgc cannot see what only the kernel has. */
static void open_idle_connections(size_t count) {
    enum { STATE_BYTES = 256 };
    static void **volatile states;
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);

    states = allocate(count * sizeof *states);
    int poller = epoll_create1(0), ends[2];
    for (size_t i = 0; i < count; i++) {
        states[i] = allocate(STATE_BYTES);
        struct epoll_event event = {.events = EPOLLIN, .data.ptr = states[i]};
        if ((i % 2 == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, ends)) ||
            epoll_ctl(poller, EPOLL_CTL_ADD, ends[i % 2], &event))
            err(EXIT_FAILURE, "cannot open %zu connections", count);
    }
}

/* Answers requests that only read, until `tenure inspect` has reported on this process. */
static void serve_while_inspected(struct mutator *mutator, const char *tenure) {
    char id[16];
    snprintf(id, sizeof id, "%d", getpid());
    char *arguments[] = {(char[]){"tenure"}, (char[]){"inspect"}, (char[]){"--log-file=/dev/null"},
                         id, NULL};
    pid_t child;
    if (posix_spawn(&child, tenure, NULL, NULL, arguments, (char *[]){NULL}))
        errx(EXIT_FAILURE, "cannot run %s", tenure);
    int status;
    mutator->asked_at = mutator->longest_wait = 0;
    while (!waitpid(child, &status, WNOHANG)) {
        mutator->steps_to_answer = 0;
        count_step(mutator);
        mutator->workload->check(mutator->table[random_below(&mutator->random, mutator->count)]);
        usleep(100);
    }
    if (status) errx(EXIT_FAILURE, "tenure inspect failed");
}

static const struct workload *find_workload(const char *name) {
    for (const struct workload *workload = workloads; workload->name; workload++)
        if (strcmp(workload->name, name) == 0) return workload;
    errx(EXIT_FAILURE, "unknown workload '%s'", name);
}

int main(int argc, char **argv) {
    if (argc < 4 || argc > 5)
        errx(EXIT_FAILURE, "expected: trees|lists|strings|hash-table|two-threads LIVE_MB "
                           "GARBAGE_MB [CONNECTIONS]");
    const struct workload *workload = find_workload(argv[1]);
    size_t threads = workload->threads, bytes_per_item = workload->item_bytes * threads;
    struct mutator mutators[MAX_THREADS] = {0};

    record("phase=build");
    collector_start();
    if (argc == 5) open_idle_connections(parse_number(argv[4]));
    for (size_t i = 0; i == 0 || i < threads; i++) {
        mutators[i] = (struct mutator){.workload = workload,
                                       .count = parse_number(argv[2]) * MB / bytes_per_item + 1,
                                       .steps = parse_number(argv[3]) * MB / bytes_per_item,
                                       .steps_per_request = REQUEST_BYTES / workload->item_bytes,
                                       .random = i};
        build(&mutators[i]);
    }

    record("phase=churn");
    /* Not thread_start, which libgc's header has not redirected. */
    pthread_t second;
    if (threads > 1 && pthread_create(&second, NULL, churn, &mutators[1]))
        errx(EXIT_FAILURE, "cannot start a thread");
    churn(&mutators[0]);
    if (threads > 1) pthread_join(second, NULL);
    const char *inspector = getenv("BENCH_INSPECTOR");
    if (inspector && CAN_BE_INSPECTED) serve_while_inspected(&mutators[0], inspector);
    record("longest_wait_us=%.0f", mutators[0].longest_wait * 1e6);
    checksum_print(checksum_add(mutators[0].checksum, mutators[1].checksum));
    return EXIT_SUCCESS;
}
