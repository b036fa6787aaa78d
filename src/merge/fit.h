/* Finds where in a file a run of pages fits best, trying every place at once. */
#pragma once

#include "merge/segments.h"

enum { MAX_FILE_PAGES = 32768, MAX_RUN_PAGES = 512, MAX_CLASHES = 127 };
enum { FIT_STRIDE = 8, FIT_WORDS = (MAX_FILE_PAGES + MAX_RUN_PAGES) / WORD_BITS + 3 * FIT_STRIDE };

/* The first `pages` of a run, from page `place` of the file on. */
struct fit {
    size_t place, pages;
};

struct file_plan {
    size_t capacity, used; /* in pages */
    /* For each granule, a bit for each page of the file in which it is taken. */
    uint64_t taken[PAGE_GRANULES][FIT_WORDS];

    /* The search that is under way. For each number of clashes from `fewest` to `most`: the places
     * at which its pages have had no more. For each up to `most`: the longest fit so far. */
    size_t pages, places, fewest, most;
    uint64_t within[MAX_CLASHES + 1][FIT_WORDS];
    struct fit fits[MAX_CLASHES + 1];
};

void fit_clear(struct file_plan *file, size_t capacity);

void fit_begin(struct file_plan *file, size_t most_clashes);
/* Adds a page to the run. Returns false once the run fits nowhere. */
bool fit_extend(struct file_plan *file, const struct page_mask *mask);

/* Takes the page's granules at this place, unless they clash. */
bool fit_take(struct file_plan *file, size_t place, const struct page_mask *mask);
