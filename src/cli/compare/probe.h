/* malloc-probe.so, preloaded ahead of everything else in an untimed run, makes each program that
 * starts append a record of terminated strings to a file. */
#ifndef TENURE_CLI_COMPARE_PROBE_H
#define TENURE_CLI_COMPARE_PROBE_H

#define PROBE_FILE_VARIABLE "TENURE_PROBE_FILE"

enum probe_field {
    PROBE_PROGRAM, /* its name */
    PROBE_MALLOC,  /* the file that serves its malloc, past any wrapper */
    PROBE_NEW, /* the file that serves its operator new; empty if that calls malloc, or is unused */
    PROBE_RUNTIME, /* its C++ runtime, if that file is a linked allocator; or empty */
    PROBE_IMAGE,   /* where its stack starts, in hexadecimal, as in struct process */
    PROBE_FIELDS
};

#endif
