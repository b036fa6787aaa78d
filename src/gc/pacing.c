#include "gc/pacing.h"

#include "os/clock.h"
#include "os/process.h"

static uint64_t rest_end;
static struct retry {
    size_t first_try, next_try;
    uint64_t rest_end;
} retry;

/* 0 if there is to be no rest. The time that verifying takes is no reason for one. */
static uint64_t end_of_rest(const struct outcome *outcome, uint64_t untraced) {
    uint64_t rest = process_options.verify ? 0 : budget_rest(outcome, untraced);
    return rest ? os_now() + rest : 0;
}

static bool lasts(uint64_t end) { return end && os_now() < end; }

void pacing_note_pause(const struct outcome *outcome, uint64_t untraced_cost) {
    rest_end = end_of_rest(outcome, untraced_cost);
}

bool pacing_has_rest(void) { return rest_end != 0; }
bool pacing_is_resting(void) { return lasts(rest_end); }

size_t pacing_note_obstacle(size_t allocated, uint64_t cost) {
    if (!retry.next_try) retry.first_try = allocated;
    size_t waited = allocated - retry.first_try;
    retry.next_try = allocated + budget_retry_gap(waited);
    retry.rest_end = end_of_rest(&(struct outcome){0}, cost);
    return waited;
}

void pacing_forget_obstacle(void) { retry = (struct retry){0}; }

bool pacing_awaits_retry(size_t allocated) {
    return allocated < retry.next_try || lasts(retry.rest_end);
}
