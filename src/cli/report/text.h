/* The parts of the text report. */
#ifndef TENURE_CLI_REPORT_TEXT_H
#define TENURE_CLI_REPORT_TEXT_H

#include <stdio.h>

#include "cli/report/settings.h"

/* Breaks a paragraph into lines, and indents all but the first by two more. */
void text_paragraph(FILE *stream, int indent, const char *text);

/* A note_taker, for a stream. */
void text_note(const char *sentence, void *stream);

/* Whether generations and size classes are worth showing. */
bool text_explains_layout(const struct findings *findings);

void text_call(FILE *stream, const struct findings *findings, const char *callee, uint32_t frame);
void text_stack(FILE *stream, const struct findings *findings, const struct snapshot_site *site);
void text_path(FILE *stream, const struct findings *findings, const struct snapshot_path *path);

enum topic { TOPIC_LEAKS, TOPIC_RECLAIMED, TOPIC_PEAK, TOPIC_MAPPED, TOPIC_MEMORY, TOPIC_COUNT };

/* What matters most in this run. */
enum topic text_leading_topic(const struct findings *findings);

void text_suppression(FILE *stream, const struct findings *findings,
                      const struct settings *settings, const struct snapshot_site *site,
                      enum leak_kind kind);

void text_overview(FILE *stream, const struct findings *findings, const struct settings *settings);
void text_sites(FILE *stream, const struct findings *findings, const struct settings *settings);
void text_occupancy(FILE *stream, const struct snapshot *snapshot, const struct settings *settings);

#endif
