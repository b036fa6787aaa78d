/* The only pointer to a block waits in a POSIX message queue. */
#include "case.h"
#include "queues.h"

NOINLINE static void post(mqd_t queue) {
    void *block = new_block();
    MUST(mq_send(queue, (char *)&block, sizeof block, 0) == 0);
}

int main(void) {
    mqd_t queue = new_queue();
    post(queue);
    scrub();
    collect(OLDEST);
    void *block = NULL;
    MUST(mq_receive(queue, (char *)&block, sizeof block, NULL) == sizeof block);
    retire_block(block, "a message queue");
}
