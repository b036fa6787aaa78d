#include "cli/audit/porter.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/porter.h"
#include "base/text.h"
#include "cli/audit/inbox.h"
#include "cli/bytes.h"
#include "cli/support.h"

static int listener = -1;
static const char *inbox;
static pthread_mutex_t handing = PTHREAD_MUTEX_INITIALIZER;

char *porter_open(void) {
    uint64_t random = 0;
    getentropy(&random, sizeof random);
    char *name = formatted("tenure-%" PRIx64, random);
    struct sockaddr_un address = porter_address(name);
    int made = socket(AF_UNIX, SOCK_STREAM, 0);
    /* It must not take the number of a stream that came closed. */
    if (made >= 0 && !bind(made, (struct sockaddr *)&address, sizeof address) &&
        !listen(made, SOMAXCONN))
        listener = fcntl(made, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (made >= 0) close(made);
    return name;
}

static pid_t parent_of(pid_t pid) {
    struct bytes status;
    uint64_t parent = 0;
    char *path = formatted("/proc/%d/status", pid);
    const char *text = bytes_read_file(&status, path) ? status.data : "";
    text_read_field(&text, "\nPPid:", 10, &parent);
    free(status.data);
    free(path);
    return (pid_t)parent;
}

/* Anybody can connect. Orphans come to this process, so no descendant's line is broken. */
static bool is_descendant(pid_t pid) {
    while (pid > 0 && pid != getpid()) pid = parent_of(pid);
    return pid > 0;
}

static int open_threads(pid_t pid) {
    char *path = formatted("/proc/%d", pid);
    int tree = (int)syscall(SYS_open_tree, AT_FDCWD, path, SEAL_CLONE_TREE | O_CLOEXEC),
        threads = -1;
    free(path);
    if (tree < 0) return -1;
    const uint64_t attributes[4] = {SEAL_NO_SYMBOLIC_LINKS};
    if (syscall(SYS_mount_setattr, tree, "", AT_EMPTY_PATH, attributes, sizeof attributes) == 0)
        threads = openat(tree, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    close(tree);
    return threads;
}

static void serve(int line) {
    const struct timeval patience = {1, 0};
    struct ucred peer;
    char item;
    if (getsockopt(line, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) ||
        !is_descendant(peer.pid) ||
        setsockopt(line, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) ||
        read(line, &item, 1) != 1)
        return;
    int descriptor =
        item == PORTER_TALLY ? inbox_open_tally(inbox, peer.pid) : open_threads(peer.pid);
    if (descriptor < 0) return;
    struct porter_parcel parcel = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS, descriptor};
    pthread_mutex_lock(&handing);
    sendmsg(line,
            &(struct msghdr){NULL, 0, &(struct iovec){&item, 1}, 1, &parcel, parcel.length, 0},
            MSG_NOSIGNAL | MSG_DONTWAIT);
    close(descriptor);
    pthread_mutex_unlock(&handing);
}

void porter_wait(void) {
    pthread_mutex_lock(&handing);
    pthread_mutex_unlock(&handing);
}

static void *serve_all(void *unused) {
    for (int line; (line = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0 || errno == EINTR;) {
        if (line < 0) continue;
        serve(line);
        close(line);
    }
    close(listener);
    return unused;
}

void porter_start(const char *its_inbox) {
    pthread_t thread;
    inbox = its_inbox;
    if (listener < 0) return;
    if (pthread_create(&thread, NULL, serve_all, NULL) == 0)
        pthread_detach(thread);
    else
        close(listener);
}
