/* The files that stand in for a measured command's standard streams. Files, unlike pipes, need no
 * attention while the command runs. */
#ifndef TENURE_CLI_COMPARE_STREAMS_H
#define TENURE_CLI_COMPARE_STREAMS_H

#include <stdbool.h>
#include <stdio.h>

/* Makes standard input something that every run can read from the same point: a pipe is saved to a
 * file, and a terminal gives way to /dev/null. */
void streams_prepare_input(void);
void streams_rewind_input(void);

/* TMPDIR, or its default. */
const char *streams_directory(void);

/* Returns an empty, nameless file in TMPDIR that is closed on exec. */
FILE *streams_temporary(void);

bool streams_equal(FILE *first, FILE *second);

/* Returns all of a file as a new string. Each line ends in a newline, even one that ended in a
 * carriage return or a zero. */
char *streams_text(FILE *file);

/* Returns the last lines that are not blank as one new line, which is empty if there are none. */
char *streams_last_lines(FILE *file, size_t count);

#endif
