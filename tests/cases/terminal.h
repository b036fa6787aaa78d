#ifndef TESTS_CASES_TERMINAL_H
#define TESTS_CASES_TERMINAL_H

#include <termios.h>

#include "case.h"

/* Returns the slave, with these as MIN and TIME. */
static inline int open_terminal(int *master, int minimum, int tenths) {
    char name[64];
    *master = posix_openpt(O_RDWR | O_NOCTTY);
    skip_unless(*master >= 0);
    MUST(unlockpt(*master) == 0 && ptsname_r(*master, name, sizeof name) == 0);
    int slave = open(name, O_RDWR | O_NOCTTY);
    struct termios settings;
    MUST(tcgetattr(slave, &settings) == 0);
    cfmakeraw(&settings);
    settings.c_cc[VMIN] = minimum;
    settings.c_cc[VTIME] = tenths;
    MUST(tcsetattr(slave, TCSANOW, &settings) == 0);
    return slave;
}

#endif
