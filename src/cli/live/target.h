/* The running process that a subcommand is about. */
#ifndef TENURE_CLI_LIVE_TARGET_H
#define TENURE_CLI_LIVE_TARGET_H

#include <argp.h>
#include <stdint.h>
#include <sys/types.h>

struct target {
    pid_t pid;
    unsigned timeout_seconds; /* 0 for ever */
};

/* A child parser for --timeout and the first argument. Its input is a struct target. */
extern const struct argp target_parser;

/* A file in the process's directory of /proc, as a new string; or NULL, with errno set. */
char *target_read(pid_t pid, const char *file);

/* The number after a label such as "\nVmHWM:" in a status file, or 0. */
uint64_t target_field(const char *status, const char *label, unsigned base);

#endif
