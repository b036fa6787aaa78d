/* Follows the memory of a job over time. */
#ifndef TENURE_CLI_COMPARE_SAMPLER_H
#define TENURE_CLI_COMPARE_SAMPLER_H

#include "cli/compare/job.h"
#include "cli/compare/memory.h"

enum { TIMELINE_POINTS = 240 };

/* Seconds are from the start of the job. */
struct timeline {
    double load_start, load_end;
    size_t count;
    struct point {
        double seconds, bytes;
    } points[TIMELINE_POINTS];
};

struct sampler {
    const struct job *job;
    unsigned extras; /* for memory_measure */
    double start, due;
    double peak;
    struct memory_split split;       /* the most of each */
    bool has_aliases, is_overstated; /* ever, as in struct memory */
    struct timeline timeline;
};

void sampler_start(struct sampler *sampler, const struct job *job, unsigned extras);

/* As jobs_wait, and takes a sample if one is due. */
void sampler_wait(struct sampler *sampler, double until);

/* Makes a sample due now, at a likely peak that a long rest would miss. */
static inline void sampler_hasten(struct sampler *sampler) { sampler->due = 0; }

/* Takes the last sample, and returns its bytes. */
double sampler_finish(struct sampler *sampler);

/* Takes in the greatest RSS of one process, which catches a peak between two samples. */
void sampler_add_high_water(struct sampler *sampler, double bytes);

#endif
