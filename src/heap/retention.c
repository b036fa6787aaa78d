#include "heap/retention.h"

#include "os/clock.h"

/* This much is earned on the first evidence. A few spikes are no habit, so more than this needs
 * the whole cycle to have come back this many times. */
#define READILY_EARNED (32 * MIB)
enum { CYCLES_TO_TRUST = 2 };

/* Without a release or a refault for this long, half of what was earned is given up. */
#define HALF_LIFE (10 * SECOND)

static void decay(struct retention *retention, uint64_t now) {
    uint64_t half_lives = excess_over(now, retention->last_active) / HALF_LIFE;
    if (!half_lives) return;
    STORE(retention->earned, retention->earned >> min_size(half_lives, WORD_BITS - 1));
    retention->away = 0;
    retention->last_active = now;
    if (retention->earned < READILY_EARNED) retention->refaulted = retention->most_away = 0;
}

void retention_observe(struct retention *retention, size_t dirtied, size_t cleaned, uint64_t now) {
    size_t released = cleaned - retention->cleaned_seen;
    retention->away += released;
    retention->most_away = max_size(retention->most_away, retention->away);
    decay(retention, now);

    size_t refaulted = min_size(dirtied - retention->dirtied_seen, retention->away);
    retention->away -= refaulted;
    retention->refaulted += refaulted;
    retention->dirtied_seen = dirtied;
    retention->cleaned_seen = cleaned;
    if (released || refaulted) retention->last_active = now;

    size_t proven = excess_over(retention->refaulted, CYCLES_TO_TRUST * retention->most_away);
    size_t limit = max_size(READILY_EARNED, retention->earned + proven);
    STORE(retention->earned, min_size(retention->earned + refaulted, limit));
}
