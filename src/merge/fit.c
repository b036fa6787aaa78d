#include "merge/fit.h"

#include <string.h>

typedef uint64_t __attribute__((vector_size(16), aligned(8), may_alias)) two_words;

#define FOR_EACH_GRANULE(granule, mask)                                                        \
    for (size_t granule = 0;                                                                   \
         ((granule) = bits_find((mask)->words, granule, PAGE_GRANULES, true)) < PAGE_GRANULES; \
         (granule)++)

void fit_clear(struct file_plan *file, size_t capacity) {
    for (size_t granule = 0; granule < PAGE_GRANULES; granule++)
        memset(file->taken[granule], 0, words_for_bits(file->used) * sizeof(uint64_t));
    file->capacity = capacity;
    file->used = 0;
}

static size_t words_of(const struct file_plan *file) {
    return align_up(words_for_bits(file->places), FIT_STRIDE);
}

void fit_begin(struct file_plan *file, size_t most_clashes) {
    file->places = min_size(file->used + 1, file->capacity); /* Later ones are no better. */
    file->pages = file->fewest = 0;
    file->most = most_clashes;
    for (size_t clashes = 0; clashes <= most_clashes; clashes++) {
        memset(file->within[clashes], UINT8_MAX, words_of(file) * sizeof(uint64_t));
        file->fits[clashes] = (struct fit){0};
    }
}

/* Sets a bit for each place at which the run's next page would clash. */
static void find_clashes(const struct file_plan *file, const struct page_mask *mask,
                         uint64_t *clashes) {
    const uint64_t *rows[PAGE_GRANULES];
    size_t count = 0, words = words_of(file), shift = file->pages % WORD_BITS;
    FOR_EACH_GRANULE(granule, mask) rows[count++] = file->taken[granule] + file->pages / WORD_BITS;
    for (size_t word = 0; word <= words; word += FIT_STRIDE) {
        two_words sums[FIT_STRIDE / 2] = {{0}};
        for (size_t row = 0; row < count; row++) {
#pragma GCC unroll 4
            for (size_t pair = 0; pair < COUNT_OF(sums); pair++)
                sums[pair] |= ((const two_words *)(rows[row] + word))[pair];
        }
        memcpy(clashes + word, sums, sizeof sums);
    }
    for (uint64_t *at = clashes; shift && at < clashes + words; at += 2)
        *(two_words *)at = *(two_words *)at >> shift | *(two_words *)(at + 1)
                                                           << (WORD_BITS - shift);
}

bool fit_extend(struct file_plan *file, const struct page_mask *mask) {
    uint64_t words[FIT_WORDS];
    find_clashes(file, mask, words);
    const two_words *clashes = (const two_words *)words;
    size_t pairs = words_of(file) / 2;
    /* A run has no more clashes than pages. */
    for (size_t level = min_size(file->most, file->pages); level > file->fewest; level--) {
        two_words *within = (two_words *)file->within[level];
        const two_words *fewer = (const two_words *)file->within[level - 1];
        for (size_t pair = 0; pair < pairs; pair++)
            within[pair] = (within[pair] & ~clashes[pair]) | fewer[pair];
    }
    for (size_t pair = 0; pair < pairs; pair++)
        ((two_words *)file->within[file->fewest])[pair] &= ~clashes[pair];

    size_t end = min_size(file->places, file->capacity - file->pages++);
    for (size_t level = file->fewest; level <= file->most; level++) {
        size_t place = bits_find(file->within[level], file->fits[level].place, end, true);
        if (place < end)
            file->fits[level] = (struct fit){place, file->pages};
        else
            file->fewest = level + 1;
    }
    return file->fewest <= file->most;
}

bool fit_take(struct file_plan *file, size_t place, const struct page_mask *mask) {
    file->used = max_size(file->used, place + 1);
    FOR_EACH_GRANULE(granule, mask) if (bits_test(file->taken[granule], place)) return false;
    FOR_EACH_GRANULE(granule, mask) bits_set(file->taken[granule], place, place + 1);
    return true;
}
