/* The main thread may leave by pthread_exit. It then takes no signals and /proc/self lists no
 * mappings, yet collection goes on, and the process ends with its last thread. */
#include "everyday.h"

static pthread_t main_thread;

static void *carry_on(void *unused) {
    join(main_thread);
    churn_with_everyday_roots();
    return unused;
}

int main(void) {
    collect(0);
    main_thread = pthread_self();
    start_thread(carry_on, NULL);
    pthread_exit(NULL);
}
