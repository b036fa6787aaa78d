/* The kernel holds the value for the thread that mq_notify will start. */
#include "case.h"
#include "queues.h"

static void notified(union sigval value) {
    retire_block(value.sival_ptr, "mq_notify");
    sem_post(&parked);
}

NOINLINE static void ask(mqd_t queue) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD,
                             .sigev_notify_function = notified,
                             .sigev_value.sival_ptr = new_block()};
    MUST(mq_notify(queue, &event) == 0);
}

int main(void) {
    mqd_t queue = new_queue();
    ask(queue);
    scrub();
    collect(OLDEST);
    MUST(mq_send(queue, "", 1, 0) == 0);
    await(&parked);
}
