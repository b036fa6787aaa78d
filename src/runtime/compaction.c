#include "runtime/compaction.h"

#include "gc/compactor.h"
#include "os/clock.h"
#include "os/message.h"
#include "runtime/service.h"

/* Between two steps, so that the program runs for about half of the time. */
#define BREATH (5 * MILLISECOND)

static int compact_some(void) {
    if (compactor_tick()) {
        os_wait(&(uint32_t){0}, 0, BREATH);
        service_wake();
    }
    return -1;
}

void compaction_start(void) {
    if (!service_add(compact_some))
        os_warn("cannot start a thread, so only tenure_compact compacts");
}
