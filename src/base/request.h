/* What the tenure program asks of a running process. docs/snapshot.md has the protocol. */
#pragma once

#include <stdint.h>

enum { REQUEST_SIGNAL = 33 };

/* A listening process maps an empty memfd of one of these names. The first goes on with the number
 * of seccomp filters that it knows to let it answer. */
#define REQUEST_LISTENER_NAME "tenure.listener."
#define REQUEST_CONFINED_NAME "tenure.confined"

/* The memfd that holds an answer. The name goes on with the request's token. */
#define REQUEST_ANSWER_NAME "tenure.answer."
#define REQUEST_ERROR_PREFIX "error: "

/* These numbers never change their meaning. */
enum request_kind {
    REQUEST_SNAPSHOT = 1,
    REQUEST_STATISTICS,
    REQUEST_COLLECT,
    REQUEST_TRIM,
    REQUEST_COMPACT,
    REQUEST_STOP_RECLAIMING,
    REQUEST_TALLY,
};

/* The low half of the signal's value. The high half is the token: a kind, below random bits. */
#define REQUEST_TICKET (UINT32_MAX - 1)
enum { REQUEST_KIND_BITS = 4 };

static inline uint32_t request_token(enum request_kind kind, uint32_t random) {
    return random << REQUEST_KIND_BITS | kind;
}

static inline enum request_kind request_kind_of(uint32_t token) {
    return token % (1U << REQUEST_KIND_BITS);
}

static inline uint64_t request_value(uint32_t token) {
    return (uint64_t)token << 32 | REQUEST_TICKET;
}
