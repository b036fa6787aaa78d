/* The processes below another, as /proc shows them. */
#ifndef TENURE_CLI_COMPARE_PROCESSES_H
#define TENURE_CLI_COMPARE_PROCESSES_H

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

struct process {
    pid_t id, parent;
    pid_t thread; /* through which to read its memory: the first may have ended before the others */
    char name[16];
    bool is_running;
    unsigned long ticks; /* of CPU time, with that of the children that it waited for */
    unsigned long address_space, resident_pages;
    /* Where its stack starts: chosen by exec and kept by fork. 0 if it has ended or is secret. */
    unsigned long image;
};

struct processes {
    struct process *entries; /* parents before their children; the caller frees them */
    size_t count;
};

/* Notes the processes that exist now, which need never be read: none can be below a later one. */
void processes_note_outsiders(void);

struct processes processes_below(pid_t ancestor);

/* Tells whether any of them has a TCP or Unix socket that listens. */
bool processes_listen(struct processes processes);

/* Returns false if it is gone. */
bool process_read(struct process *process, pid_t id);

/* Opens one of its files in /proc, or returns NULL. */
FILE *process_open(const struct process *process, const char *name);

#endif
