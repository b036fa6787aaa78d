/* Sends each form of a report to where the user asked for it. */
#ifndef TENURE_CLI_REPORT_OUTPUTS_H
#define TENURE_CLI_REPORT_OUTPUTS_H

#include "cli/report/settings.h"

struct outputs {
    const struct settings *settings;
    FILE *console; /* for the text, unless --log-file names a place */
    size_t texts;  /* written so far */
    bool found_fault, lacked_figures;
    bool lacked_kinds; /* some process ended without a snapshot */
    bool lost_stdout;  /* which is a failure, once the files of all processes are written */
    void *generated;   /* a tsearch tree of the suppressions written so far */
};

/* Ends the program if a file plainly cannot be written, so that no long run is wasted. */
void outputs_check(const struct settings *settings);

/* Whether the name is NULL, "-" or that of anything but a plain file. These are written last, since
 * a reader that leaves early ends the program. */
bool outputs_is_stream(const char *path);

/* Whether a file's name is "-". */
bool outputs_use_stdout(const struct settings *settings);

/* In a name without %p a child adds .PID, but for the text, which all processes share. */
enum process_role { THE_PROCESS, A_CHILD };

/* Reports on a snapshot. Returns false after a warning about `name`, if it is not sound. */
bool outputs_write(struct outputs *outputs, struct bytes snapshot, const char *name,
                   enum process_role role);

/* For the subcommands that report on one snapshot and run nothing. Returns their exit status. */
int outputs_report_one(const struct settings *settings, struct bytes snapshot, const char *name);

#endif
