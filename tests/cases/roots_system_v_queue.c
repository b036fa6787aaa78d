/* The only pointer to a block waits in a System V message queue. */
#include "case.h"
#include <sys/msg.h>

struct message {
    long type;
    void *block;
};

NOINLINE static bool post(int queue) {
    struct message message = {1, new_block()};
    return msgsnd(queue, &message, sizeof message.block, 0) == 0;
}

/* The queue would outlast the process, so nothing is judged until it has been removed. */
int main(void) {
    int queue = msgget(IPC_PRIVATE, 0600);
    skip_unless(queue >= 0);
    bool is_posted = post(queue);
    scrub();
    bool has_collected = try_collect(OLDEST);
    struct message message = {0};
    msgrcv(queue, &message, sizeof message.block, 0, IPC_NOWAIT);
    MUST(msgctl(queue, IPC_RMID, NULL) == 0 && is_posted && (has_collected || !expects_reclaim()));
    retire_block(message.block, "a message queue");
}
