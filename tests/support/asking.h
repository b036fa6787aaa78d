/* A process that makes requests of itself, written from the protocol alone. */
#ifndef TESTS_SUPPORT_ASKING_H
#define TESTS_SUPPORT_ASKING_H

#include <sys/syscall.h>

#include "base/request.h"
#include "common.h"

static inline bool is_listening(void) {
    char line[512];
    bool is_found = false;
    FILE *mappings = fopen("/proc/thread-self/maps", "r");
    while (mappings && !is_found && fgets(line, sizeof line, mappings))
        is_found = strstr(line, "/memfd:" REQUEST_LISTENER_NAME);
    if (mappings) fclose(mappings);
    return is_found;
}

static inline void send_request(pid_t thread, uint32_t token) {
    siginfo_t info = {.si_signo = REQUEST_SIGNAL, .si_code = SI_TIMER};
    info.si_value.sival_ptr = (void *)request_value(token);
    MUST(syscall(SYS_rt_tgsigqueueinfo, getpid(), thread, REQUEST_SIGNAL, &info) == 0);
}

static inline bool is_sealed(int descriptor) {
    int seals = fcntl(descriptor, F_GET_SEALS);
    return seals > 0 && seals & F_SEAL_GROW;
}

static inline int find_answer(uint32_t token, bool only_whole) {
    char wanted[64], link[64], target[64];
    int length = snprintf(wanted, sizeof wanted, "/memfd:" REQUEST_ANSWER_NAME "%u ", token);
    for (int descriptor = 1040; descriptor > STDERR_FILENO; descriptor--) {
        if (fcntl(descriptor, F_GET_SEALS) < 0) continue;
        snprintf(link, sizeof link, "/proc/thread-self/fd/%d", descriptor);
        if (readlink(link, target, sizeof target) <= length || memcmp(target, wanted, length) != 0)
            continue;
        return !only_whole || is_sealed(descriptor) ? open(link, O_RDONLY) : -1;
    }
    return -1;
}

/* Returns -1 unless there is a whole answer. */
static inline int open_answer(uint32_t token) { return find_answer(token, true); }

/* While no other thread has a pause, the signal is served before the call that sends it returns.
 * Work that is left to a replica needs reminders. */
static inline int ask_self(enum request_kind kind) {
    static uint32_t count;
    uint32_t token = request_token(kind, ++count);
    if (!is_listening()) return -1;
    for (bool had_replica = false;; usleep(500)) {
        send_request(gettid(), token);
        int answer = find_answer(token, false);
        if (answer < 0 || is_sealed(answer)) return answer;
        close(answer);
        had_replica |= !waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT | __WCLONE);
        if (!had_replica) return -1;
    }
}

#endif
