/* A detached thread's first use of the heap comes after its key destructors, as glibc trims its
 * cache of stacks. Its keys' values then pass to the next thread on that stack. Later threads must
 * not come to share a cache. */
#include <sys/syscall.h>

#include "case.h"

static atomic_int latest_id;

static void *note_id(void *unused) {
    latest_id = (int)syscall(SYS_gettid);
    return unused;
}

/* Two such stacks are more than glibc keeps. */
static void run_detached(size_t stack_bytes) {
    pthread_t thread;
    pthread_attr_t attributes;
    MUST(pthread_attr_init(&attributes) == 0);
    MUST(pthread_attr_setstacksize(&attributes, stack_bytes) == 0);
    MUST(pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED) == 0);
    latest_id = 0;
    MUST(pthread_create(&thread, &attributes, note_id, NULL) == 0);
    while (!latest_id || syscall(SYS_tgkill, getpid(), latest_id, 0) == 0) usleep(200);
}

static struct user {
    sem_t asked, done;
    void *volatile block;
} users[2];

static void *use_heap(void *argument) {
    for (struct user *user = argument;; sem_post(&user->done)) {
        await(&user->asked);
        free(user->block = touched(BLOCK));
    }
    return NULL;
}

static void *block_of(struct user *user) {
    MUST(sem_post(&user->asked) == 0);
    await(&user->done);
    return user->block;
}

int main(void) {
    for (int i = 0; i < COUNT(users); i++) {
        MUST(sem_init(&users[i].asked, 0, 0) == 0 && sem_init(&users[i].done, 0, 0) == 0);
        start_thread(use_heap, &users[i]);
    }
    run_detached(24 * MB);
    run_detached(25 * MB);
    block_of(&users[0]);
    run_detached(25 * MB);
    void *cached = block_of(&users[1]);
    REQUIRE(block_of(&users[0]) != cached, "two threads share a cache");
}
