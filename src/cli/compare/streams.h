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

/* Returns an empty, nameless file in TMPDIR that is closed on exec. */
FILE *streams_temporary(void);

bool streams_equal(FILE *first, FILE *second);

/* Returns a new string, which is empty if the file holds no text. */
char *streams_last_line(FILE *file);

#endif
