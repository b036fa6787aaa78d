/* For the tests that use POSIX message queues. */
#ifndef TESTS_CASES_QUEUES_H
#define TESTS_CASES_QUEUES_H

#include "../support/common.h"
#include <mqueue.h>

/* Has no name, and room for one pointer. */
static inline mqd_t new_queue(void) {
    char name[40];
    snprintf(name, sizeof name, "/tenure-test-%d", getpid());
    struct mq_attr room = {.mq_maxmsg = 1, .mq_msgsize = sizeof(void *)};
    mqd_t queue = mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600, &room);
    skip_unless(queue >= 0);
    MUST(mq_unlink(name) == 0);
    return queue;
}

#endif
