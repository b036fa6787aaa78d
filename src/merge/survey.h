/* Finds the arenas that are worth merging, without stopping the world. */
#pragma once

#include "merge/segments.h"

struct survey {
    bool deep;   /* also asks which merged pages have been written, and releases empty ones */
    bool forced; /* counts every arena as quiet */
    bool is_small_heap; /* which can afford a mapping for each page */
    uint32_t now;       /* in seconds */
    size_t gain_bytes;  /* a rough guess at what merging would save */
    /* Of the sparse arenas that are yet to be planned. The mappings are those that they have. */
    size_t wanted_pages, wanted_granules, wanted_mappings;
};

void survey_begin(struct survey *survey);

/* Each arena, locked, is given to the first; then the second is called; then each to the third. */
void survey_arena(struct survey *survey, struct arena *arena);
void survey_end(struct survey *survey);
void survey_weigh(struct survey *survey, const struct arena *arena);

bool survey_wants(const struct survey *survey, const struct arena *arena);
/* A bit for each of the arena's pages that is not merged, or would be better merged afresh. */
uint16_t survey_pages_wanted(const struct survey *survey, const struct arena *arena);
/* Takes a page that has been planned off what is wanted. */
void survey_pass_page(struct survey *survey, uintptr_t page, size_t granules);
