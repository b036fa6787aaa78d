/* A gzipped profile for pprof, written as its samples come. */
#ifndef TENURE_CLI_REPORT_PPROF_H
#define TENURE_CLI_REPORT_PPROF_H

#include <stdio.h>

#include "cli/findings/findings.h"

struct pprof;

struct pprof *pprof_begin(FILE *stream, const struct snapshot *snapshot);

/* Adds a sample for so many frames of a stack, with the figures of `now` less those of `before`. */
void pprof_add(struct pprof *pprof, const struct stacks *stacks, uint32_t stack, size_t depth,
               const struct snapshot_site *now, const struct snapshot_site *before);

void pprof_end(struct pprof *pprof);

#endif
