#include "cli/live/ask.h"

#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/live/listener.h"
#include "cli/progress.h"
#include "cli/report/words.h"
#include "cli/support.h"

/* In microseconds. Most answers take a millisecond, and a signal is seldom lost. */
enum { FIRST_WAIT = 500, LONGEST_WAIT = 20 * 1000, REPEAT_INTERVAL = 500 * 1000 };

struct exchange {
    const struct target *target;
    struct listener listener;
    uint64_t start, wait;
    bool has_lost_thread;
};

static uint64_t microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

static void wait_a_little(struct exchange *exchange, const char *guess) {
    uint64_t limit = exchange->target->timeout_seconds * UINT64_C(1000000);
    if (limit && microseconds() - exchange->start > limit) {
        progress_clear();
        errx(EXIT_TROUBLE, "process %d did not answer in time: %s; see --timeout",
             exchange->target->pid, exchange->listener.is_stopped ? "it is stopped" : guess);
    }
    usleep((useconds_t)exchange->wait);
    exchange->wait = exchange->wait < LONGEST_WAIT ? exchange->wait * 3 / 2 : LONGEST_WAIT;
}

static bool links_to(int directory, const char *link, const char *wanted) {
    char target[PATH_MAX];
    ssize_t length = readlinkat(directory, link, target, sizeof target);
    return length == (ssize_t)strlen(wanted) && !memcmp(target, wanted, (size_t)length);
}

/* The process can put any file at that number at any time, so the file is first pinned without
 * being opened, and looked at again. */
static int open_answer(int directory, const char *number, const char *wanted) {
    int place = openat(directory, number, O_PATH | O_CLOEXEC), file = -1;
    if (place < 0) return -1;
    char *link = formatted("/proc/self/fd/%d", place);
    struct stat status;
    if (links_to(AT_FDCWD, link, wanted) && fstat(place, &status) == 0 && S_ISREG(status.st_mode))
        file = open(link, O_RDWR | O_CLOEXEC);
    free(link);
    close(place);
    return file;
}

/* Returns -1 until the process has begun to answer. */
static int find_answer(const struct listener *listener, const char *wanted) {
    char *path = formatted("/proc/%d/task/%d/fd", listener->pid, listener->thread);
    DIR *directory = opendir(path);
    free(path);
    if (!directory) return -1;
    int file = -1;
    for (const struct dirent *entry; file < 0 && (entry = readdir(directory));)
        if (links_to(dirfd(directory), entry->d_name, wanted))
            file = open_answer(dirfd(directory), entry->d_name, wanted);
    closedir(directory);
    return file;
}

static bool is_whole(int answer) {
    int seals = answer < 0 ? -1 : fcntl(answer, F_GET_SEALS);
    return seals > 0 && seals & F_SEAL_GROW;
}

static void find(struct exchange *exchange) {
    while (!listener_find(&exchange->listener, exchange->target->pid, exchange->has_lost_thread)) {
        exchange->has_lost_thread = true;
        wait_a_little(exchange, "its threads exit too soon");
    }
}

static int await_answer(struct exchange *exchange, uint32_t token) {
    const char *name = words("/memfd:" REQUEST_ANSWER_NAME "%u (deleted)", token);
    const struct listener *listener = &exchange->listener;
    int answer = -1;
    for (uint64_t next_look = 0; !is_whole(answer);) {
        bool is_lost = answer < 0 && listener_is_lost(listener);
        exchange->has_lost_thread |= is_lost;
        if (is_lost || microseconds() >= next_look) {
            close(listener->mappings);
            find(exchange);
            if (is_lost) answer = find_answer(listener, name); /* before this thread goes too */
            if (answer < 0 && listener->is_ready && !listener->has_one_queued)
                listener_send(listener, token);
            if (answer >= 0 || listener->is_ready) next_look = microseconds() + REPEAT_INTERVAL;
        }
        /* Long work goes on in a child, and each reminder lets the process take its next step. */
        if (answer >= 0 && listener->is_ready && !listener->has_one_queued)
            listener_send(listener, token);
        wait_a_little(exchange, answer >= 0          ? "it is still at work"
                                : listener->is_ready ? "it may be out of descriptors"
                                                     : "its threads block signal 33");
        if (answer < 0) answer = find_answer(listener, name);
    }
    return answer;
}

struct bytes ask(const struct target *target, enum request_kind kind) {
    pid_t pid = target->pid;
    struct exchange exchange = {target, .start = microseconds(), .wait = FIRST_WAIT};
    find(&exchange);
    /* A process keeps only its latest answer, so those who ask take turns. */
    int turn = dup(exchange.listener.mappings);
    while (flock(turn, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        wait_a_little(&exchange, "another request is being served");

    uint32_t random = (uint32_t)microseconds();
    (void)!getrandom(&random, sizeof random, GRND_NONBLOCK);
    if (kind != REQUEST_STATISTICS) progress_show("tenure: waiting for process %d", pid);
    int file = await_answer(&exchange, request_token(kind, random));
    progress_clear();
    struct bytes answer;
    if (!bytes_read(&answer, file)) err(EXIT_TROUBLE, "cannot read the answer of process %d", pid);
    (void)!ftruncate(file, 0); /* That gives the process its memory back. */
    close(file);
    close(turn);
    close(exchange.listener.mappings);

    if (text_starts_with(answer.data, REQUEST_ERROR_PREFIX)) {
        answer.data[strcspn(answer.data, "\n")] = '\0';
        errx(EXIT_TROUBLE, "process %d refused: %s", pid,
             words_printable(answer.data + strlen(REQUEST_ERROR_PREFIX)));
    }
    if (!answer.size)
        errx(EXIT_TROUBLE, "process %d could not write an answer: its limit on file size may be 0",
             pid);
    return answer;
}
