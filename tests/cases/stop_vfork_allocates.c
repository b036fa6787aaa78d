/* A vfork child allocates, as dash's does, while another thread is waiting to stop its parent. If
 * it waited for the collector in turn, that stop would be abandoned. */
#include "case.h"

int main(void) {
    start_storm();
    for (volatile int round = 0; round < 4 || storm_is_young(); round++) {
        pid_t child = vfork();
        if (child == 0) {
            usleep(5000);
            free(touched(200 * KB));
            _exit(0);
        }
        MUST(reap(child) == 0);
    }
    end_storm();
    REQUIRE(!tenure_stats || statistics().skipped_collections == 0, "a stop was abandoned");
}
