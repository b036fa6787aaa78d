/* Numbers and names, as a reader wants them. The results belong to one stack, so they can be
 * arguments of printf and are never freed singly. */
#ifndef TENURE_CLI_REPORT_WORDS_H
#define TENURE_CLI_REPORT_WORDS_H

#include "cli/findings/findings.h"

/* A result lasts until a mark from before it is released. Loops over sites or processes release
 * after each one, which bounds the stack. */
size_t words_mark(void);
void words_release(size_t mark);

__attribute__((format(printf, 1, 2))) const char *words(const char *format, ...);

const char *words_number(uint64_t number);                 /* 1,234 */
const char *words_count(uint64_t count, const char *noun); /* 1,234 blocks */
const char *words_amount(struct snapshot_amount amount);   /* 1,234 bytes in 1 block */
const char *words_size(uint64_t bytes);                    /* 1.2 KiB */
const char *words_id(uint64_t site_id);

/* For the frames that follow. At first they are whole. */
void words_shorten_names(bool is_wanted);

/* As in "config.c:12", or NULL if the frame's name says all that is known. */
const char *words_location(const struct frame *frame);

/* Quoted if a shell would need that. */
const char *words_argument(const char *argument);

/* Escapes whatever would act on a terminal, or start a line, instead of being shown. */
const char *words_printable(const char *text);

/* The rest are printable. */
const char *words_frame(const struct frame *frame); /* parse (config.c:12) */
const char *words_headline(const struct findings *findings, uint32_t stack);
const char *words_command(const struct snapshot *snapshot);
const char *words_ending(const struct snapshot *snapshot); /* exited with status 0 */
/* ", after 3.27 s" if the heap was examined before the end, and otherwise nothing. */
const char *words_when_examined(const struct snapshot *snapshot);
const char *words_root(const struct findings *findings, const struct snapshot_path *path);

/* What --check-collect showed, or NULL if it was not used. */
const char *words_verdict(const struct findings *findings);

const char *words_mode(const struct snapshot *snapshot);

/* 0 if the whole is. */
double percent_of(uint64_t part, uint64_t whole);

#endif
