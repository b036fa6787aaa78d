#include "runtime/inspect.h"

#include "audit/snapshot.h"
#include "base/text.h"
#include "heap/cache_registry.h"
#include "os/clock.h"
#include "os/process.h"
#include "os/socket.h"
#include "runtime/service.h"
#include "world/pause.h"

/* A client that stalls holds up the thread's other jobs, and the end of the process. */
#define CLIENT_PATIENCE (2 * SECOND)
#define PAUSE_PATIENCE (30 * SECOND)

static int listening_socket(void) {
    int descriptor = os_file_descriptor(KEPT_LISTENER);
    if (descriptor >= 0) return descriptor;
    char name[64];
    text_format(name, sizeof name, INSPECT_SOCKET_PREFIX "%d.%zu", os_process_id(), os_random());
    return os_socket_listen(name);
}

static bool transfer(char *bytes, size_t length, short direction) {
    return os_client_transfer(bytes, length, direction, CLIENT_PATIENCE);
}

static void refuse(const char *reason) {
    char line[128];
    transfer(line, text_format(line, sizeof line, INSPECT_ERROR_PREFIX "%s\n", reason), POLLOUT);
}

static void answer(void) {
    char request[sizeof INSPECT_REQUEST] = "";
    if (!os_client_is_trusted()) {
        refuse("only the process's own user and root may inspect it");
        return;
    }
    if (!transfer(request, sizeof request - 1, POLLIN) || strcmp(request, INSPECT_REQUEST) != 0) {
        refuse("unknown request");
        return;
    }
    cache_registry_own(); /* The census finds the other caches through it. */
    struct snapshot snapshot = {
        .cause = CAUSE_INSPECT, .area = AREA_SNAPSHOT, .own_thread = service_thread_id()};
    if (!pause_try(snapshot_take, &snapshot, PAUSE_PATIENCE))
        refuse("the process is busy");
    else if (snapshot.failure || !snapshot.length)
        refuse(snapshot.failure ? snapshot.failure : "no memory for a snapshot");
    else
        transfer(os_area_start(AREA_SNAPSHOT), snapshot.length, POLLOUT);
    /* A fork must not find the area half cleared. */
    pause_lock_acquire();
    os_area_clear(AREA_SNAPSHOT);
    pause_lock_release();
}

static int serve(void) {
    int descriptor = listening_socket();
    enum os_accept_result result = descriptor < 0 ? OS_NOBODY_WAITS : os_socket_accept(descriptor);
    /* Out of descriptors, the socket stays readable. The next tick tries again. */
    if (result != OS_ACCEPTED) return result == OS_NOBODY_WAITS ? descriptor : -1;
    answer();
    os_file_close(KEPT_CLIENT);
    return os_file_descriptor(KEPT_LISTENER);
}

void inspect_start(void) {
    listening_socket();
    if (!service_add(serve)) inspect_hang_up();
}

void inspect_hang_up(void) { os_file_close(KEPT_LISTENER); }
