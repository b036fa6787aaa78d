/* Alignment, and ranges in arrays of 64-bit words. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
#define UNUSED __attribute__((unused))
/* Lets code reach a shared variable directly, and not through the global offset table. */
#define INTERNAL extern __attribute__((visibility("hidden")))
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
/* For a big zeroed variable. The linker puts these last, so that the small ones share a page and a
 * process starts with fewer faults. */
#define BULKY __attribute__((section(".bss.bulky")))
/* For a variable that describes this process's threads or its work in progress. A forked child
 * starts with all of these zero, so no module needs a hook of its own. */
#define PER_PROCESS __attribute__((section("per_process")))
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* For a value that one thread may read while another writes it, where no order is needed. */
#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)
#define COMPILER_BARRIER() __atomic_signal_fence(__ATOMIC_SEQ_CST)

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

enum { WORD_BITS = 64 };

struct range {
    uintptr_t start, end;
};

static inline size_t min_size(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t max_size(size_t a, size_t b) { return a > b ? a : b; }
static inline size_t clamp_size(size_t value, size_t low, size_t high) {
    return max_size(low, min_size(value, high));
}
static inline size_t excess_over(size_t value, size_t limit) {
    return value > limit ? value - limit : 0;
}

/* Fibonacci hashing: the top `bits` bits of a product that every bit of the value affects. */
static inline uint64_t hash_bits(uint64_t value, unsigned bits) {
    return value * UINT64_C(0x9e3779b97f4a7c15) >> (WORD_BITS - bits);
}

static inline bool is_power_of_two(size_t value) { return value && !(value & (value - 1)); }
static inline size_t align_down(size_t value, size_t alignment) { return value & ~(alignment - 1); }
static inline size_t align_up(size_t value, size_t alignment) {
    return align_down(value + alignment - 1, alignment);
}

/* These two need a value other than zero. */
static inline unsigned lowest_bit(uint64_t word) { return (unsigned)__builtin_ctzll(word); }
static inline unsigned highest_bit(uint64_t word) { return 63U ^ (unsigned)__builtin_clzll(word); }

/* The builtin is a library call on the baseline processor. */
static inline unsigned count_bits(uint64_t word) {
    word -= word >> 1 & 0x5555555555555555;
    word = (word & 0x3333333333333333) + (word >> 2 & 0x3333333333333333);
    return (unsigned)(((word + (word >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56);
}

static inline size_t words_for_bits(size_t bits) { return (bits + WORD_BITS - 1) / WORD_BITS; }

/* The bits of [first, end) that lie in the same word as `first`. */
static inline uint64_t bits_word_mask(size_t first, size_t end) {
    size_t shift = first % WORD_BITS, count = min_size(end - first, WORD_BITS - shift);
    return UINT64_MAX >> (WORD_BITS - count) << shift;
}

static inline size_t bits_next_word(size_t bit) { return (bit | (WORD_BITS - 1)) + 1; }

static inline bool bits_test(const uint64_t *words, size_t bit) {
    return words[bit / WORD_BITS] >> bit % WORD_BITS & 1;
}

static inline void bits_set(uint64_t *words, size_t first, size_t end) {
    for (; first < end; first = bits_next_word(first))
        STORE(words[first / WORD_BITS], words[first / WORD_BITS] | bits_word_mask(first, end));
}

static inline void bits_clear(uint64_t *words, size_t first, size_t end) {
    for (; first < end; first = bits_next_word(first))
        STORE(words[first / WORD_BITS], words[first / WORD_BITS] & ~bits_word_mask(first, end));
}

/* The first bit of [first, end) that has this value, or else `end`. */
static inline size_t bits_find(const uint64_t *words, size_t first, size_t end, bool value) {
    for (; first < end; first = bits_next_word(first)) {
        uint64_t word = value ? words[first / WORD_BITS] : ~words[first / WORD_BITS];
        if (word >>= first % WORD_BITS) return min_size(first + lowest_bit(word), end);
    }
    return end;
}
