/* Finds the arenas that are worth merging, without stopping the world. */
#pragma once

#include "merge/segments.h"

struct survey {
    bool deep;         /* also asks which merged pages have been written, and releases empty ones */
    bool forced;       /* counts every arena as quiet */
    uint32_t now;      /* in seconds */
    size_t gain_bytes; /* a rough guess at what merging would save */
};

void survey_begin(const struct survey *survey);

/* The arena must be locked. */
void survey_arena(struct survey *survey, struct arena *arena);
void survey_end(struct survey *survey);

bool survey_wants(const struct survey *survey, const struct arena *arena);
