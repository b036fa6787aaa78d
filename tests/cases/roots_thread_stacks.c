/* A thread's stack keeps blocks alive wherever the program put it: in a block whose address it
 * then forgot, or in a shared mapping of a file, which is not otherwise a root. */
#include "case.h"

enum { STACK_SIZE = 256 * KB };

NOINLINE static void plant(void *volatile *slot) { *slot = take_block(); }

static void *hold(void *root) {
    void *volatile block;
    plant(&block);
    park();
    retire_block(block, root);
    return NULL;
}

static void start_on(void *stack, const char *root, pthread_t *thread) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    MUST(pthread_attr_setstack(&attributes, stack, STACK_SIZE) == 0);
    post_block();
    MUST(pthread_create(thread, &attributes, hold, (void *)root) == 0);
    await(&parked);
}

int main(void) {
    pthread_t threads[2];
    start_on(touched(STACK_SIZE), "a stack that came from malloc", &threads[0]);
    start_on(map_new_file(STACK_SIZE, MAP_SHARED), "a stack in a shared file", &threads[1]);
    scrub();
    leak(GARBAGE / 2, STACK_SIZE);
    churn(GARBAGE / 2);
    for (int i = 0; i < COUNT(threads); i++) sem_post(&released);
    for (int i = 0; i < COUNT(threads); i++) join(threads[i]);
}
