/* Blocks freed by a thread that never allocates go back into use. About 1 GB passes
 * from two producers to one consumer while less than 4 MB is in flight. */
#include "case.h"

enum { PRODUCERS = 2, BATCHES = 2000, BATCH = 256, DEPTH = 4, LIMIT_MB = 48 };

static struct queue {
    sem_t empty, full;
    void *batches[DEPTH][BATCH];
} queues[PRODUCERS];

static void *produce(void *argument) {
    struct queue *queue = argument;
    for (int n = 0; n < BATCHES; n++) {
        await(&queue->empty);
        for (int i = 0; i < BATCH; i++) queue->batches[n % DEPTH][i] = touched(16 + 8 * i);
        sem_post(&queue->full);
    }
    return NULL;
}

static void *consume(void *unused) {
    for (int n = 0; n < BATCHES; n++) {
        for (struct queue *queue = queues; queue < queues + PRODUCERS; queue++) {
            await(&queue->full);
            for (int i = 0; i < BATCH; i++) free(queue->batches[n % DEPTH][i]);
            sem_post(&queue->empty);
        }
        REQUIRE_MEMORY(peak_rss_mb() < LIMIT_MB, "%ld MB resident after %d batches", peak_rss_mb(),
                       n + 1);
    }
    return unused;
}

int main(void) {
    pthread_t producers[PRODUCERS];
    for (int i = 0; i < PRODUCERS; i++) {
        sem_init(&queues[i].empty, 0, DEPTH);
        sem_init(&queues[i].full, 0, 0);
        producers[i] = start_thread(produce, &queues[i]);
    }
    pthread_join(start_thread(consume, NULL), NULL);
    for (int i = 0; i < PRODUCERS; i++) pthread_join(producers[i], NULL);
}
