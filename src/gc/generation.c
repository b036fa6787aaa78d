#include "gc/generation.h"

#include <string.h>

#include "os/process.h"

#define EACH_BYTE UINT64_C(0x0101010101010101)

/* More than the C library makes for a program that leaves all to the collector. */
enum { FREES_AS_EVIDENCE = 4096 };

struct generations generations = {
    .current = {STATE_FIRST_LIVE, STATE_FIRST_LIVE + 2, STATE_FIRST_LIVE + 4},
    .frees_to_see = FREES_AS_EVIDENCE};

static uint8_t condemned_summary(uint8_t summary, unsigned condemned) {
    unsigned spared = summary & (SUMMARY_UNSWEPT - 1) & ~condemned;
    return (uint8_t)(spared | (spared ? SUMMARY_SPARED : 0) |
                     (summary & condemned ? SUMMARY_UNSWEPT : 0));
}

static void find_plain(void) {
    bool may_be_quick = !LOAD(generations.frees_to_see) && !process_options.verify;
    for (size_t state = STATE_FIRST_LIVE; state < STATE_SUSPECT; state++)
        STORE(generations.is_plain[state], may_be_quick && !generations.promoted[state]);
}

void generations_note_free(void) {
    unsigned left = LOAD(generations.frees_to_see);
    if (!left) return;
    os_critical_enter();
    STORE(generations.frees_to_see, left - 1);
    if (left == 1) find_plain();
    os_critical_leave();
}

void generations_condemn(unsigned oldest) {
    ASSERT_WORLD_STOPPED();
    generations.collected = oldest;
    for (unsigned generation = 0; generation <= oldest; generation++)
        generations.current[generation] ^= 1;
    memset(generations.promoted, 0, sizeof generations.promoted);
    for (unsigned generation = 0; generation <= oldest; generation++)
        generations.promoted[generations.current[generation] ^ 1] =
            generations.current[generation + (generation < OLDEST)];

    memset(generations.spared, 0, sizeof generations.spared);
    for (unsigned generation = oldest + 1; generation <= OLDEST; generation++)
        generations.spared[generations.current[generation]] = (uint8_t)generation;

    uint8_t suspect = generations.current[OLDEST] | STATE_SUSPECT;
    if (oldest == OLDEST)
        generations.promoted[suspect ^ 1] = suspect;
    else
        generations.spared[suspect] = generations.spared[suspect ^ 1] =
            generations.spared[generations.current[OLDEST] ^ 1] = OLDEST;

    find_plain();

    unsigned condemned = (2U << oldest) - 1;
    for (size_t index = 0; index * CHUNK_BYTES < space.span; index++) {
        uint8_t *summaries = space.chunks[index].summaries;
        for (size_t unit = 0; unit < CHUNK_UNITS; unit++)
            summaries[unit] = condemned_summary(summaries[unit], condemned);
    }
}

void generations_reprieve(void) {
    ASSERT_WORLD_STOPPED();
    memset(generations.promoted, 0, sizeof generations.promoted);
    find_plain();
}

void generations_renew_oldest(void) {
    generations.current[OLDEST] ^= 1;
    generations.has_earlier_oldest = true;
    generations_reprieve();
}

uintptr_t summaries_find(uintptr_t unit, unsigned bits) {
    typedef uint64_t __attribute__((may_alias)) eight_summaries;
    for (; space_contains(unit); unit += UNIT_BYTES) {
        const uint8_t *summary = summary_of_unit(unit);
        if (LOAD(*summary) & bits) return unit;
        if ((uintptr_t)summary % 8 == 0 &&
            !(LOAD(*(const eight_summaries *)(const void *)summary) & bits * EACH_BYTE))
            unit += 7 * UNIT_BYTES;
    }
    return 0;
}
