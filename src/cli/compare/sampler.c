#include "cli/compare/sampler.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

/* Samples come often at first, for short commands, and then less so. */
static const double least_interval = 0.01, usual_interval = 0.1, interval_by_age = 0.05;

/* Walking a process's page tables can hold up its calls of mmap, and any sample takes a core. So
 * each is followed by a rest of this many times its cost. */
enum { REST_FACTOR = 50 };

enum { LAST_ATTEMPTS = 5 };

void sampler_start(struct sampler *sampler, const struct job *job, unsigned extras) {
    double now = seconds_now();
    *sampler =
        (struct sampler){.job = job, .extras = extras, .start = now, .due = now + least_interval};
}

void sampler_add_high_water(struct sampler *sampler, double bytes) {
    if (!sampler->has_aliases) sampler->peak = fmax(sampler->peak, bytes);
}

static struct point higher(struct point first, struct point second) {
    return second.bytes > first.bytes ? second : first;
}

/* Keeps the highest point in each stretch of `spacing` seconds. */
static void thin_out(struct timeline *timeline, double spacing) {
    struct point *points = timeline->points;
    size_t kept = 0;
    for (size_t i = 1; i < timeline->count; i++) {
        if (floor(points[i].seconds / spacing) > floor(points[kept].seconds / spacing))
            points[++kept] = points[i];
        else
            points[kept] = higher(points[kept], points[i]);
    }
    timeline->count = kept + 1;
}

static struct memory sample(struct sampler *sampler) {
    clock_t before = clock();
    struct processes processes = processes_below(sampler->job->keeper);
    struct memory memory = memory_measure(processes, sampler->extras);
    free(processes.entries);
    double cost = (double)(clock() - before) / CLOCKS_PER_SEC;
    double now = seconds_now(), age = now - sampler->start;
    double interval = fmin(fmax(age * interval_by_age, least_interval), usual_interval);
    sampler->due = now + fmax(interval, cost * REST_FACTOR);

    sampler->has_aliases |= memory.has_aliases;
    sampler->is_overstated |= memory.is_overstated;
    sampler->split.heap = MAX(sampler->split.heap, memory.split.heap);
    sampler->split.elsewhere = MAX(sampler->split.elsewhere, memory.split.elsewhere);
    sampler->peak = fmax(sampler->peak, (double)memory.bytes);
    sampler_add_high_water(sampler, (double)memory.high_water);
    if (!memory.bytes || memory.is_partial) return memory;

    struct timeline *timeline = &sampler->timeline;
    if (timeline->count == TIMELINE_POINTS) thin_out(timeline, 2 * age / TIMELINE_POINTS);
    timeline->points[timeline->count++] = (struct point){age, (double)memory.bytes};
    return memory;
}

void sampler_wait(struct sampler *sampler, double until) {
    if (seconds_now() >= sampler->due) sample(sampler);
    jobs_wait(fmin(until, sampler->due));
}

double sampler_finish(struct sampler *sampler) {
    struct memory memory = sample(sampler);
    for (size_t i = 1; memory.is_partial && i < LAST_ATTEMPTS; i++) memory = sample(sampler);
    return (double)memory.bytes;
}
