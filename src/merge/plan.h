/* Cuts the heap into runs of pages, and gives each a place in one file where few of its pages clash
 * with those already there. A run takes one mapping, and each page that clashes keeps a copy of its
 * own. The world runs meanwhile, so a plan is only a proposal. */
#pragma once

#include "merge/fit.h"
#include "merge/survey.h"

enum { MAX_RUNS = 65536, NO_PLACE = UINT16_MAX };

/* Without a place, its merged pages are to become ordinary memory again. */
struct run {
    uintptr_t start;
    uint16_t pages, place;
};

static inline uintptr_t run_end(struct run run) { return run.start + run.pages * PAGE_BYTES; }

/* Work in a pause is counted in pages, and a mapping is as much as this many. */
enum { MAPPING_WORK = 10 };

struct planned_page {
    struct page_mask mask; /* empty if the page is too full to share */
    uint16_t granules;
    bool is_wanted;
};

struct merge_plan {
    struct survey *survey;
    uintptr_t next, loaded, end, split_end;
    struct planned_page ahead[2 * MAX_RUN_PAGES]; /* a ring of those from `next` to `loaded` */

    /* For the file in hand. Once it is ready, it is to be committed before planning goes on. */
    bool is_ready;
    size_t run_pages; /* the mean length that it aims at */
    struct plan_account {
        size_t pages; /* that hold blocks */
        size_t cost;  /* of their own copies and their mappings */
    } account, at_last_look;
    size_t run_count, placed_pages;
    struct file_plan file;
    uint32_t work[MAX_FILE_PAGES];
    uint16_t depths[MAX_FILE_PAGES]; /* how many runs lie on each page */
    struct run runs[MAX_RUNS];
};

/* Starts a file, for the part of the heap that is left. */
void merge_plan_open(struct merge_plan *plan, size_t spare_mappings);
/* Plans one more run, or passes over pages that are not to be merged. */
void merge_plan_advance(struct merge_plan *plan);
