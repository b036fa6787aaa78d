#include "os/clock.h"

#include <errno.h>
#include <sys/auxv.h>

#include "os/filter.h"
#include "os/symbols.h"

typedef int clock_reader(clockid_t clock, struct timespec *time);

static clock_reader *find_in_kernel_library(void) {
    int program_errno = errno;
    struct library library = os_library(os_library_at((void *)getauxval(AT_SYSINFO_EHDR)));
    errno = program_errno;
    return (clock_reader *)os_symbol_address(&library, "__vdso_clock_gettime");
}

uint64_t os_now_cheaply(void) {
    static clock_reader *reader;
    static bool has_looked;
    if (UNLIKELY(!LOAD(has_looked))) {
        STORE(reader, find_in_kernel_library());
        STORE(has_looked, true);
    }
    struct timespec now;
    clock_reader *read = LOAD(reader);
    /* That may make the system call itself, or read a counter that a filter has turned off. */
    if (LOAD(os_filter_is_set)) return os_now();
    return read && read(CLOCK_MONOTONIC, &now) == 0 ? os_nanoseconds(&now) : os_now();
}
