#include "profile/births.h"

#include "gc/generation.h"
#include "profile/origin.h"

enum { FRACTION_BITS = 10, LAST_BIRTH = (1 << ORIGIN_BIRTH_BITS) - 1 };

unsigned births_latest;
THREAD_LOCAL size_t births_prepaid;

static size_t allocations;

static size_t exponent_of(size_t count) {
    return excess_over(highest_bit(count | 1), FRACTION_BITS);
}

static unsigned birth_at(size_t count) {
    size_t exponent = exponent_of(count);
    return (unsigned)min_size((exponent << FRACTION_BITS) + (count >> exponent), LAST_BIRTH);
}

void births_advance(void) {
    /* A short-lived thread wastes what it has prepaid, so the step is bounded. */
    enum { LONGEST_STEP = 256 };
    births_prepaid = min_size((size_t)1 << exponent_of(LOAD(allocations)), LONGEST_STEP);
    unsigned birth = birth_at(__atomic_fetch_add(&allocations, births_prepaid, __ATOMIC_RELAXED));
    if (birth > LOAD(births_latest)) STORE(births_latest, birth);
}

unsigned births_generation(unsigned birth) {
    size_t now = LOAD(allocations);
    return birth >= birth_at(now - now / 16) ? 0 : birth >= birth_at(now / 2) ? 1 : OLDEST;
}
