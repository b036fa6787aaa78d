#include "world/request.h"

#include <pthread.h>

#include "base/request.h"
#include "os/critical.h"
#include "os/filter.h"
#include "os/process.h"
#include "world/interruption.h"
#include "world/stop.h"

_Static_assert((int)REQUEST_SIGNAL == OS_STOP_SIGNAL && REQUEST_TICKET != KICK_TICKET, "");

static request_handler *handle;

static void *never_run(void *unused) { return unused; }

/* glibc puts its own handler over ours at the first pthread_create, which may be one of its own
 * that no wrapper sees. It does that before it looks at the attributes, so a call that fails on
 * them gets it over with. */
static void let_libc_install_its_handler(void) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (pthread_attr_setstacksize(&attributes, SIZE_MAX / 2) == 0)
        (void)!pthread_create(&(pthread_t){0}, &attributes, never_run, NULL);
    pthread_attr_destroy(&attributes);
}

bool request_listen(request_handler *handler) {
    let_libc_install_its_handler();
    STORE(handle, handler);
    return world_catch_signal();
}

void request_receive(const siginfo_t *info, const ucontext_t *interrupted) {
    uint32_t token = (uint32_t)((uintptr_t)info->si_value.sival_ptr >> 32);
    if (LOAD(handle)) LOAD(handle)(token, interrupted);
}

void request_remind(void) {
    if (os_thread.critical_depth) {
        STORE(os_thread.has_deferred_request, true);
        os_defer_signal(0);
    } else if (!LOAD(os_filter_bars_pauses)) {
        siginfo_t info = {.si_signo = OS_STOP_SIGNAL, .si_code = SI_TIMER};
        info.si_value.sival_ptr = (void *)request_value(0);
        os_signal_send(os_process_id(), os_thread_id(), OS_STOP_SIGNAL, &info);
    }
}
