/* malloc-probe.so, preloaded ahead of everything else in an untimed run, makes each program that
 * starts append two terminated strings to a file: its name, and the file that its malloc is in. */
#ifndef TENURE_CLI_COMPARE_PROBE_H
#define TENURE_CLI_COMPARE_PROBE_H

#define PROBE_FILE_VARIABLE "TENURE_PROBE_FILE"

#endif
