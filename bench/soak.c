/* bench-soak SECONDS: a threaded server that leaks on every request, and its clients, in one
 * process. Fails if a reply is wrong or if resident memory keeps growing. */
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common.h"

enum { CLIENTS = 4, REQUESTS_PER_CONNECTION = 2000, SESSIONS = 8192, PERIODS = 20 };

/* The live data is under 10 MB. Beyond this, stop before the machine suffers. */
#define RESIDENT_LIMIT (1024 * MB)

struct session {
    size_t length;
    unsigned char *text; /* `length` copies of the length's low byte */
};

static struct session *_Atomic sessions[SESSIONS];
static atomic_size_t requests_served, leaked_bytes;
static atomic_bool stopping;

static struct session *session_new(size_t length) {
    struct session *session = checked(malloc(sizeof *session));
    *session = (struct session){length, checked(malloc(length))};
    memset(session->text, (unsigned char)length, length);
    leaked_bytes += sizeof *session + length;
    return session;
}

static bool session_is_intact(const struct session *session) {
    for (size_t i = 0; i < session->length; i++)
        if (session->text[i] != (unsigned char)session->length) return false;
    return true;
}

/* Leaks blocks of every age and size: scratch at once, and a session when it is displaced. */
static uint64_t answer(uint64_t request) {
    uint64_t random = request;
    bool is_upload = random_below(&random, 1000) == 0;
    struct session *scratch = session_new(random_size(&random, 16, is_upload ? MB : 8 * KB));
    struct session *_Atomic *slot = &sessions[random_below(&random, SESSIONS)];
    struct session *session = *slot;
    if (!session || random_below(&random, 4) == 0)
        *slot = session_new(random_size(&random, 16, 2 * KB));
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): leaking is the point. */
    if (!session_is_intact(scratch) || (session && !session_is_intact(session)))
        errx(EXIT_FAILURE, "a live block was overwritten");
    requests_served++;
    return block_retire(block_new(64, ~request));
}

static bool send_word(int socket, uint64_t word) {
    return send(socket, &word, sizeof word, MSG_NOSIGNAL) == sizeof word;
}

static bool receive_word(int socket, uint64_t *word) {
    return recv(socket, word, sizeof *word, MSG_WAITALL) == sizeof *word;
}

static void *serve_connection(void *argument) {
    int socket = *(int *)argument;
    for (uint64_t request; receive_word(socket, &request) && send_word(socket, answer(request));) {
    }
    close(socket);
    return NULL;
}

/* Each connection gets a new server thread, so threads come and go throughout. */
static void *run_client(void *argument) {
    uint64_t *random = argument;
    while (!stopping) {
        int ends[2];
        if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends)) err(EXIT_FAILURE, "cannot connect");
        pthread_t server = thread_start(serve_connection, &ends[1]);
        for (size_t i = 0; i < REQUESTS_PER_CONNECTION; i++) {
            uint64_t request = random_below(random, UINT32_MAX), reply;
            if (!send_word(ends[0], request) || !receive_word(ends[0], &reply) || reply != ~request)
                errx(EXIT_FAILURE, "a request got no reply, or the wrong one");
        }
        close(ends[0]);
        pthread_join(server, NULL);
    }
    return NULL;
}

static size_t larger(size_t first, size_t second) { return first > second ? first : second; }

static size_t watch_peak_until(double deadline) {
    size_t peak = 0;
    do {
        usleep(20000);
        peak = larger(peak, resident_bytes());
        if (peak > RESIDENT_LIMIT)
            errx(EXIT_FAILURE, "resident memory passed %zu MB", RESIDENT_LIMIT / MB);
    } while (seconds_now() < deadline);
    return peak;
}

int main(int argc, char **argv) {
    size_t seconds = argc == 2 ? parse_number(argv[1]) : 0;
    if (!seconds) errx(EXIT_FAILURE, "expected the number of seconds to run");
    pthread_t clients[CLIENTS];
    uint64_t seeds[CLIENTS];
    for (size_t i = 0; i < CLIENTS; i++) {
        seeds[i] = i;
        clients[i] = thread_start(run_client, &seeds[i]);
    }

    size_t peak_of_half[2] = {0};
    double start = seconds_now();
    for (size_t period = 1; period <= PERIODS; period++) {
        double elapsed = (double)(seconds * period) / PERIODS;
        size_t peak = watch_peak_until(start + elapsed), half = period > PERIODS / 2;
        peak_of_half[half] = larger(peak_of_half[half], peak);
        printf("%6.1f s: %zu requests, %zu MB leaked, %zu MB resident\n", elapsed,
               (size_t)requests_served, leaked_bytes / MB, peak / MB);
        fflush(stdout);
    }
    stopping = true;
    for (size_t i = 0; i < CLIENTS; i++) pthread_join(clients[i], NULL);

    /* Steady growth would double the peak; the margin is for budgets that are still settling. */
    bool grew = peak_of_half[1] > peak_of_half[0] + peak_of_half[0] / 4;
    printf("%s: the peak was %zu MB in the first half and %zu MB in the second\n",
           grew ? "FAIL" : "PASS", peak_of_half[0] / MB, peak_of_half[1] / MB);
    return grew ? EXIT_FAILURE : EXIT_SUCCESS;
}
