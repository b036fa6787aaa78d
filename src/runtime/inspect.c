#include "runtime/inspect.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "audit/snapshot.h"
#include "base/text.h"
#include "gc/collector.h"
#include "heap/cache_registry.h"
#include "os/call.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/process.h"
#include "runtime/runtime.h"
#include "runtime/service.h"

enum { BACKLOG = 16 };

/* A client that stalls holds up the thread's other jobs, and the end of the process. */
#define CLIENT_PATIENCE (2 * SECOND)
#define PAUSE_PATIENCE (30 * SECOND)

static struct kept_file listener, client;
static bool is_wanted;
static struct snapshot snapshot;

static int listening_socket(void) {
    int descriptor = os_file_descriptor(&listener);
    if (descriptor >= 0 || !is_wanted) return descriptor;
    descriptor = os_file_keep(
        &listener, os_call(socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = text_format(address.sun_path + 1, sizeof address.sun_path - 1,
                                INSPECT_SOCKET_PREFIX "%d.%zu", os_process_id(), os_random());
    if (os_call(bind, descriptor, &address, offsetof(struct sockaddr_un, sun_path) + 1 + length) ==
            0 &&
        os_call(listen, descriptor, BACKLOG) == 0)
        return descriptor;
    os_file_close(&listener);
    return -1;
}

static bool await(int descriptor, short event, uint64_t patience) {
    struct timespec left = os_timespec(patience);
    long result;
    do result = os_call(ppoll, &((struct pollfd){descriptor, event, 0}), 1, &left, NULL, 0);
    while (result == -EINTR);
    return result > 0;
}

/* The descriptor is checked at each step, since the program may close it meanwhile. */
static bool transfer(char *bytes, size_t length, short direction) {
    while (length) {
        if (!await(os_file_descriptor(&client), direction, CLIENT_PATIENCE)) return false;
        int descriptor = os_file_descriptor(&client);
        long count = direction == POLLOUT ? os_call(sendto, descriptor, bytes, length, MSG_NOSIGNAL)
                                          : os_call(recvfrom, descriptor, bytes, length);
        if (count <= 0) return false;
        bytes += count;
        length -= (size_t)count;
    }
    return true;
}

static void refuse(const char *reason) {
    char line[128];
    transfer(line, text_format(line, sizeof line, INSPECT_ERROR_PREFIX "%s\n", reason), POLLOUT);
}

/* A process whose IDs differ has privileges that neither user has alone. */
static bool client_may_ask(void) {
    struct ucred peer = {.uid = (uid_t)-1};
    socklen_t size = sizeof peer;
    os_call(getsockopt, client.descriptor, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    return peer.uid == 0 || (peer.uid == os_call(getuid) && peer.uid == os_call(geteuid));
}

static void take(const ucontext_t *caller) { snapshot_take(&snapshot, caller); }

static void answer(void) {
    char request[sizeof INSPECT_REQUEST] = "";
    if (!client_may_ask()) {
        refuse("only the process's own user and root may inspect it");
        return;
    }
    if (!transfer(request, sizeof request - 1, POLLIN) || strcmp(request, INSPECT_REQUEST) != 0) {
        refuse("unknown request");
        return;
    }
    cache_registry_own(); /* The census finds the other caches through it. */
    snapshot = (struct snapshot){
        .cause = CAUSE_INSPECT, .area = AREA_SNAPSHOT, .own_thread = service_thread_id()};
    if (!collector_pause(take, PAUSE_PATIENCE))
        refuse("the process is busy");
    else if (snapshot.failure || !snapshot.length)
        refuse(snapshot.failure ? snapshot.failure : "no memory for a snapshot");
    else
        transfer(os_area_start(AREA_SNAPSHOT), snapshot.length, POLLOUT);
    /* A fork must not find the area half cleared. */
    lock_acquire_stoppable(&collector_lock);
    os_area_clear(AREA_SNAPSHOT);
    lock_release_stoppable(&collector_lock);
}

static int serve(void) {
    int descriptor = listening_socket();
    /* accept holds the lowest free number even when it fails, and the program may be counting on
     * that number. */
    if (descriptor < 0 || !await(descriptor, POLLIN, 0)) return descriptor;
    long accepted = os_call(accept4, descriptor, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    /* Out of descriptors, the socket stays readable. The next tick tries again. */
    if (os_file_keep(&client, accepted) < 0) return -1;
    answer();
    os_file_close(&client);
    return os_file_descriptor(&listener);
}

void inspect_start(void) {
    is_wanted = true;
    listening_socket();
    if (!service_add(serve)) os_file_close(&listener);
}

void inspect_hang_up(void) { os_file_close(&listener); }

void inspect_after_fork(bool listen) {
    os_file_close(&listener);
    os_file_close(&client);
    is_wanted &= listen;
    listening_socket();
}
