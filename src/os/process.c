#include "os/process.h"

#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "os/area.h"
#include "os/call.h"
#include "os/clock.h"
#include "os/critical.h"
#include "os/file.h"

BULKY struct options process_options;
static bool is_forked;
static uint64_t claim_time;

/* Where the loader found the initial stack: argc, the arguments, NULL, then the environment. */
extern void *initial_stack __asm__("__libc_stack_end");

uintptr_t os_initial_stack(void) { return (uintptr_t)initial_stack; }
char **os_arguments(void) { return (char **)initial_stack + 1; }

static char **environment(void) {
    return environ ? environ : os_arguments() + *(long *)initial_stack + 1;
}

const char *os_environment_value(const char *prefix) {
    if (getauxval(AT_SECURE)) return NULL;
    for (char **entry = environment(); *entry; entry++)
        if (text_starts_with(*entry, prefix)) return *entry + strlen(prefix);
    return NULL;
}

uint64_t os_random(void) {
    uint64_t random = 0;
    if (os_call(getrandom, &random, sizeof random, GRND_NONBLOCK) == sizeof random) return random;
    return hash_bits((uintptr_t)&random + os_now(), WORD_BITS);
}

size_t os_processor_count(void) {
    uint64_t allowed[128] = {0};
    long bytes = os_call(sched_getaffinity, 0, sizeof allowed, allowed);
    size_t count = 0;
    for (long word = 0; word < bytes / (long)sizeof *allowed; word++)
        count += count_bits(allowed[word]);
    return max_size(count, 1);
}

size_t os_idle_processor_count(void) {
    enum { AVERAGES = 3 };
    char line[128] = "";
    long file = os_call(openat, AT_FDCWD, "/proc/loadavg", O_RDONLY | O_CLOEXEC);
    if (file < 0) return 0;
    os_call(read, file, line, sizeof line - 1);
    os_call(close, file);
    const char *text = line;
    uint64_t running = 0;
    for (int field = 0; field < AVERAGES; field++) text_read_field(&text, " ", 10, &running);
    return *text == '/' ? excess_over(os_processor_count(), max_size(running, 1)) : 0;
}

int os_process_id(void) { return (int)os_call(getpid); }
int os_parent_id(void) { return (int)os_call(getppid); }
int os_thread_id(void) { return (int)os_call(gettid); }
void os_thread_set_name(const char *name) { os_call(prctl, PR_SET_NAME, name); }

bool os_program_path(char *path) {
    long length = os_call(readlinkat, AT_FDCWD, "/proc/thread-self/exe", path, PATH_MAX - 1);
    path[length < 0 ? 0 : length] = '\0';
    return length > 0;
}

size_t os_thread_count(int directory) {
    struct stat status = {0};
    os_call(newfstatat, directory, directory < 0 ? "/proc/self/task" : "", &status, AT_EMPTY_PATH);
    return excess_over(status.st_nlink, 2);
}

bool os_thread_runs_c_library(int id) {
    uintptr_t robust_mutexes = 0;
    return os_call(get_robust_list, id, &robust_mutexes, &(size_t){0}) == 0 && robust_mutexes;
}

bool os_identity_claim(void) {
    int *claimant = os_area_grow(AREA_IDENTITY, sizeof *claimant);
    if (!claimant) return false;
    os_call(madvise, claimant, PAGE_BYTES, MADV_WIPEONFORK);
    *claimant = os_process_id();
    __atomic_store_n(&claim_time, os_now(), __ATOMIC_RELEASE);
    return true;
}

bool os_identity_can_be_told(void) {
    return __atomic_load_n(&claim_time, __ATOMIC_ACQUIRE) && os_call_is_allowed(getpid);
}

enum os_identity os_identity(void) {
    const int *claim = os_area_start(AREA_IDENTITY);
    if (!os_area_bytes_from((uintptr_t)claim)) return OS_BORROWER;
    int claimant = *claim;
    return !claimant ? OS_FORKED : claimant == os_process_id() ? OS_CLAIMED : OS_BORROWER;
}

void os_process_adopt_memory(void) {
    INTERNAL char first[] __asm__("__start_per_process"), end[] __asm__("__stop_per_process");
    memset(first, 0, (uintptr_t)end - (uintptr_t)first);
}

void os_process_adopt(void) {
    os_process_adopt_memory();
    for (enum kept_file file = 0; file < KEPT_FIRST_INHERITED; file++) os_file_close(file);
    os_thread.deferred_stop = 0;
    os_thread.deferred_signal = 0;
    os_thread.has_deferred_request = false;
    is_forked = true;
    if (claim_time) os_identity_claim();
}

bool os_process_is_forked(void) { return is_forked; }
uint64_t os_process_age(void) { return os_now() - claim_time; }

uint64_t os_time_on(clockid_t clock) {
    struct timespec now = {0};
    os_call(clock_gettime, clock, &now);
    return os_nanoseconds(&now);
}
