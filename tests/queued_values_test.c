/* Queued signals and messages cannot be read back, so the library notes the addresses that it sees
 * sent. After more than it can note, it reclaims nothing until the queue is empty. */
#include "cases/queues.h"
#include "support/scenario.h"

enum { MANY = 50000 };

static sigset_t signals;
static mqd_t queue;

static void send_signal(void *value) {
    MUST(sigqueue(getpid(), SIGRTMIN, (union sigval){.sival_ptr = value}) == 0);
}

static void *receive_signal(void) {
    siginfo_t info;
    MUST(sigwaitinfo(&signals, &info) == SIGRTMIN);
    return info.si_value.sival_ptr;
}

static void send_message(void *value) {
    MUST(mq_send(queue, (char *)&value, sizeof value, 0) == 0);
}

static void *receive_message(void) {
    void *value;
    MUST(mq_receive(queue, (char *)&value, sizeof value, NULL) == sizeof value);
    return value;
}

static void overflow(void (*send)(void *), void *(*receive)(void)) {
    char *addresses = malloc(MANY);
    for (int i = 0; i < MANY; i++) {
        send(addresses + i);
        receive();
    }
    send(new_block());
    scrub();
    assert_fails(tenure_collect(OLDEST), -1, EAGAIN);
    check_block(receive(), "a queue");
    assert_int_equal(tenure_collect(OLDEST), 0);
}

static void too_many_signals(void) {
    sigemptyset(&signals);
    sigaddset(&signals, SIGRTMIN);
    MUST(pthread_sigmask(SIG_BLOCK, &signals, NULL) == 0);
    overflow(send_signal, receive_signal);
}

static void too_many_messages(void) {
    queue = new_queue();
    overflow(send_message, receive_message);
}

static const struct scenario scenarios[] = {
    SCENARIO(too_many_signals, COLLECT,
             .errors = "tenure: reclaiming nothing: queued signals may hold pointers\n"),
    SCENARIO(too_many_messages, COLLECT,
             .errors = "tenure: reclaiming nothing: message queues may hold pointers\n"),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}
