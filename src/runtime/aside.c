#include "runtime/aside.h"

#include "os/critical.h"
#include "os/process.h"
#include "runtime/inspect.h"
#include "runtime/service.h"

/* No thread can be started from a handler that interrupted malloc. */
static bool may_restart(void) { return service_is_wanted() && !os_thread.critical_depth; }

/* A program with threads of its own is treated no differently for one more. */
bool aside_for_namespaces(void) {
    return may_restart() && os_thread_count(-1) <= 2 && service_suspend();
}

/* A thread that has only just been started has yet to give its ID. */
bool aside_for_credentials(void) {
    int id = service_thread_id();
    return may_restart() && (!id || os_capabilities_differ(id)) && service_suspend();
}

/* A process whose children go to another PID namespace cannot start a thread. */
void aside_end(void) {
    if (!service_resume()) inspect_hang_up();
}
