/* Generations belong to blocks, and are kept in their state bytes.
 *
 * Each generation has two codes, of which one is current. Collecting a generation swaps them, which
 * condemns all its blocks at once. Marking a block gives it the current code of the next
 * generation, and whatever still has a stale code afterwards is dead. So there are no mark bits to
 * clear, and the sweep, which writes only the bytes of dead blocks, can run while the program does.
 */
#pragma once

#include "heap/arena.h"

enum { GENERATION_COUNT = 3, OLDEST = GENERATION_COUNT - 1 };

/* A suspect (see probation.h) has a code of the oldest generation with this bit added. */
enum { STATE_SUSPECT = 8 };
/* Within a mark phase, this is added for a marked block that did not fit on the stack. */
enum { STATE_DROPPED = 2 * STATE_SUSPECT, STATE_COUNT = 2 * STATE_DROPPED };
_Static_assert(STATE_FIRST_LIVE + 2 * GENERATION_COUNT <= STATE_SUSPECT, "");

/* An arena's summary. Bit n says that it may hold blocks of generation n. */
enum {
    SUMMARY_UNSWEPT = 1 << GENERATION_COUNT,
    SUMMARY_SPARED = SUMMARY_UNSWEPT << 1,   /* holds blocks too old for this collection */
    SUMMARY_DROPPED = SUMMARY_SPARED << 1,   /* a marked block here may not have been scanned */
    SUMMARY_EMPTYING = SUMMARY_DROPPED << 1, /* its objects are being moved out */
};

/* Changed only in a stopped world. */
struct generations {
    uint8_t current[GENERATION_COUNT];
    uint8_t promoted[STATE_COUNT]; /* what marking makes of a stale code; 0 for all other states */
    uint8_t spared[STATE_COUNT]; /* the generation of a block too old to be condemned, or else 0 */
    bool is_plain[STATE_COUNT];  /* live, and `free` has nothing more to do about it */
    unsigned collected;          /* the oldest generation in the latest collection */
    bool has_suspects;           /* or has ever had */
    bool has_earlier_oldest; /* blocks with that generation's other code, while a replica marks them
                              */
    unsigned frees_to_see;   /* by the slow path, before the program counts as one that frees */
};

INTERNAL struct generations generations;

ALWAYS_INLINE unsigned state_generation(uint8_t state) {
    return (unsigned)(state - STATE_FIRST_LIVE) % STATE_SUSPECT / 2;
}

ALWAYS_INLINE bool state_is_stale(uint8_t state) { return generations.promoted[state] != 0; }

ALWAYS_INLINE bool state_is_live(uint8_t state) {
    return state >= STATE_FIRST_LIVE && !state_is_stale(state);
}

/* One bit for each of the 64 states at `states` that equals `code`. */
ALWAYS_INLINE uint64_t states_matching(const uint8_t *states, uint8_t code) {
    struct cpu_filter filter = cpu_filter_new(code, code);
    uint64_t matches = 0;
#pragma GCC unroll 4
    for (unsigned at = 0; at < WORD_BITS; at += CPU_FILTER_STEP)
        matches |= cpu_filter_shared_step(filter, states + at) << at;
    return matches;
}

/* The same for a code of this generation, whether or not it is a suspect's. */
ALWAYS_INLINE uint64_t states_matching_in(const uint8_t *states, unsigned generation,
                                          uint8_t code) {
    uint64_t matches = states_matching(states, code);
    if (generation == OLDEST && generations.has_suspects)
        matches |= states_matching(states, code | STATE_SUSPECT);
    return matches;
}

/* The same for the codes that the latest collection condemned. */
ALWAYS_INLINE uint64_t states_condemned(const uint8_t *states) {
    uint64_t matches = 0;
    for (unsigned generation = 0; generation <= generations.collected; generation++)
        matches |= states_matching_in(states, generation, generations.current[generation] ^ 1);
    return matches;
}

ALWAYS_INLINE uint64_t states_earlier_oldest(const uint8_t *states) {
    return states_matching_in(states, OLDEST, generations.current[OLDEST] ^ 1);
}

/* The blocks that a map of garbage speaks of. */
ALWAYS_INLINE uint64_t states_judged(const uint8_t *states, bool only_oldest) {
    return only_oldest ? states_earlier_oldest(states) : states_condemned(states);
}

/* The blocks that are too old for the latest collection. */
ALWAYS_INLINE uint64_t states_spared(const uint8_t *states) {
    uint64_t matches = generations.has_earlier_oldest ? states_earlier_oldest(states) : 0;
    for (unsigned generation = generations.collected + 1; generation <= OLDEST; generation++)
        matches |= states_matching_in(states, generation, generations.current[generation]);
    return matches;
}

ALWAYS_INLINE void summary_add(uint8_t *summary, unsigned bits) {
    if (UNLIKELY(!(LOAD(*summary) & bits))) __atomic_fetch_or(summary, bits, __ATOMIC_RELAXED);
}

/* These three must share a critical section with taking the block from the heap. */

ALWAYS_INLINE void generation_note_state(uint8_t *state, uint8_t *summary) {
    uint8_t newborn = generations.current[0];
    summary_add(summary, 1);
    STORE(*state, newborn);
}

ALWAYS_INLINE void generation_note_small(const void *block) {
    const struct arena *arena = arena_at((uintptr_t)block);
    generation_note_state(&arena->states[arena_slot_of(arena, (uintptr_t)block)], arena->summary);
}

static inline void generation_note_large(struct extent *block) {
    space_clear_flag(PAGE_RECLAIMED, block->start, block->end);
    block->annotation = 0;
    block->state = generations.current[OLDEST];
}

/* Call for each `free` that takes the slow path. */
void generations_note_free(void);

/* Starts a collection of this generation and the younger ones. The last sweep must be over. */
void generations_condemn(unsigned oldest);

/* For a collection that has not marked all that lives: the condemned blocks keep their codes until
 * the sweep, but none counts as stale, so the program can go on using them. */
void generations_reprieve(void);

/* For a replica that marks the oldest generation alone: its blocks get a reprieve, and young
 * collections go on sparing them. Whatever grows old meanwhile can be told from them. */
void generations_renew_oldest(void);

/* The first unit at or after `unit` whose summary has one of these bits, or 0. */
uintptr_t summaries_find(uintptr_t unit, unsigned bits);

ALWAYS_INLINE uint8_t *summary_of_unit(uintptr_t unit) {
    return &space_chunk(unit)->summaries[space_unit_in_chunk(unit)];
}
