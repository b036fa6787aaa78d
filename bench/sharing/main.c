/* Counts what threads share inside the allocator: bench-sharing [--lines] WORKLOAD THREADS */
#include <stdio.h>

#include "../common.h"
#include "lines.h"
#include "turns.h"

enum { MOST_LIVE = 6000, QUEUE_LENGTH = 256 };

__attribute__((visibility("default"))) const char *tenure_options = "shards=64";

static const struct workload {
    const char *name;
    void (*work)(size_t thread);
    size_t least_bytes, most_bytes, live, calls_each;
} * chosen;
static size_t threads, live_blocks;

struct message {
    uint64_t *block;
    size_t size;
    uint64_t stamp;
};

/* Each thread's inbox. Taking turns makes a lock needless. */
static struct queue {
    struct message messages[QUEUE_LENGTH];
    size_t sent, received;
} queues[MAX_THREADS];

static struct message message_new(uint64_t *random) {
    static uint64_t last_stamp;
    size_t size = random_size(random, chosen->least_bytes, chosen->most_bytes);
    uint64_t *block = turns_malloc(size);
    live_blocks++;
    last_stamp++;
    return (struct message){stamped(block, size, last_stamp), size, last_stamp};
}

static void message_retire(struct message message) {
    if (*message.block != message.stamp || ((char *)message.block)[message.size - 1] != 1)
        errx(EXIT_FAILURE, "a block of %zu bytes was overwritten", message.size);
    live_blocks--;
    turns_free(message.block);
}

static void replace_at_random(size_t thread) {
    struct message held[MOST_LIVE];
    uint64_t random = thread;
    size_t live = chosen->live;
    for (size_t i = 0; i < live; i++) held[i] = message_new(&random);
    while (live && turns_continue()) {
        struct message *victim = &held[random_below(&random, live)];
        message_retire(*victim);
        *victim = message_new(&random);
    }
    for (size_t i = 0; i < live; i++) message_retire(held[i]);
}

static void build_and_tear_down(size_t thread) {
    struct message held[MOST_LIVE];
    uint64_t random = thread;
    while (turns_continue()) {
        size_t count = random_between(&random, chosen->live / 2, chosen->live);
        for (size_t i = 0; i < count; i++) held[i] = message_new(&random);
        for (size_t i = 0; i < count; i++) message_retire(held[i]);
    }
}

static bool is_full(const struct queue *queue) {
    return queue->sent - queue->received == QUEUE_LENGTH;
}

static bool receive(struct queue *queue) {
    if (queue->received == queue->sent) return false;
    message_retire(queue->messages[queue->received++ % QUEUE_LENGTH]);
    return true;
}

/* Drops the message if there is no room. */
static void deliver(struct queue *queue, struct message message) {
    if (is_full(queue))
        message_retire(message);
    else
        queue->messages[queue->sent++ % QUEUE_LENGTH] = message;
}

static void produce_or_consume(size_t thread) {
    struct queue *queue = &queues[thread / 2];
    uint64_t random = thread;
    bool produces = thread % 2 == 0;
    while (turns_continue()) {
        if (produces && !is_full(queue))
            deliver(queue, message_new(&random));
        else if (produces || !receive(queue))
            turns_yield();
    }
}

static void send_to_anyone(size_t thread) {
    uint64_t random = thread;
    while (turns_continue()) {
        size_t other = (thread + random_between(&random, 1, threads - 1)) % threads;
        deliver(&queues[other], message_new(&random));
        while (receive(&queues[thread])) continue;
    }
}

static const struct workload workloads[] = {
    {"private-small", replace_at_random, 16, 1000, 1000, 10000},
    {"private-medium", replace_at_random, KB, 60 * KB, 100, 10000},
    {"private-large", replace_at_random, 85 * KB, MB, 10, 2000},
    {"bursts", build_and_tear_down, 16, 2000, MOST_LIVE, 20000},
    {"producer-consumer", produce_or_consume, 16, 1000, 0, 10000},
    {"random-handoff", send_to_anyone, 16, 1000, 0, 10000},
};

int main(int argc, char **argv) {
    bool lists_lines = argc > 1 && strcmp(argv[1], "--lines") == 0;
    argc -= lists_lines;
    argv += lists_lines;
    if (argc != 1 && argc != 3) errx(EXIT_FAILURE, "expected [--lines] WORKLOAD THREADS");
    chosen = CHOOSE_WORKLOAD(argc == 3 ? 2 : 1, argv, workloads);
    threads = parse_number(argv[2]);
    if (threads < 2 || threads > MAX_THREADS || threads % 2)
        errx(EXIT_FAILURE, "expected an even number of threads from 2 to %d", MAX_THREADS);

    turns_run(chosen->work, threads, chosen->calls_each);
    for (size_t i = 0; i < threads; i++)
        while (receive(&queues[i])) continue;
    if (live_blocks) errx(EXIT_FAILURE, "%zu blocks were never checked", live_blocks);

    double thousands = (double)(threads * chosen->calls_each) / 1000;
    record("locks=%.2f writes=%.2f", lines_shared_locks / thousands,
           lines_shared_writes / thousands);
    if (lists_lines) lines_list(thousands);
    return EXIT_SUCCESS;
}
