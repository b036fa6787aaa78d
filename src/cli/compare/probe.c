#include "cli/compare/probe.h"

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TRIAL_BYTES = 24, TRIAL_SECONDS = 2, REACHED_MALLOC = 42 };

typedef void *allocator(size_t size);

/* Not found with dlsym, which allocates when it fails: the program's malloc may not be ready. */
__attribute__((weak)) allocator operator_new __asm__("_Znwm");
__attribute__((weak)) void cxx_throw(void) __asm__("__cxa_throw");
__attribute__((weak)) void tenure_function(void) __asm__("tenure_stats");

extern void *stack_start __asm__("__libc_stack_end");

static bool is_trial;

void *malloc(size_t size) {
    static allocator *next;
    if (is_trial && size >= TRIAL_BYTES) syscall(SYS_exit_group, REACHED_MALLOC);
    if (!next) next = dlsym(RTLD_NEXT, "malloc");
    return next(size);
}

/* Tried in a child that the program cannot notice, since its constructors have not run yet. */
static bool passes_on_to_malloc(allocator *function) {
    pid_t child = (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, 0);
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        signal(SIGALRM, SIG_DFL);
        alarm(TRIAL_SECONDS);
        function(TRIAL_BYTES); /* The first call may set up a heap, with malloc's help. */
        is_trial = true;
        function(TRIAL_BYTES);
        syscall(SYS_exit_group, 0);
    }
    int status = 0;
    while (child > 0 && waitpid(child, &status, __WCLONE) < 0 && errno == EINTR) continue;
    return WIFEXITED(status) && WEXITSTATUS(status) == REACHED_MALLOC;
}

static const char *file_of(void *address) {
    Dl_info place;
    return dladdr(address, &place) ? place.dli_fname : "";
}

/* A fixed-address program that takes a function's address exports a stub. The stub leads to the
 * first real definition, and only the program comes before this library. */
static void *first_definition(const char *name) {
    Dl_info place;
    const Elf64_Sym *symbol = NULL;
    void *address = dlsym(RTLD_DEFAULT, name);
    bool is_real = dladdr1(address, &place, (void **)&symbol, RTLD_DL_SYMENT) && symbol &&
                   symbol->st_shndx != SHN_UNDEF;
    return is_real && place.dli_fname != file_of(&is_trial) ? address : dlsym(RTLD_NEXT, name);
}

static const char *new_provider(const char *runtime) {
    if (!operator_new) return "";
    void *first = first_definition("_Znwm");
    const char *file = file_of(first);
    if (file == runtime || passes_on_to_malloc(first)) return "";
    /* Tenure's calls this library's malloc, unless it forwards to one that it hides. */
    return file == file_of(tenure_function) ? "a library of its own" : file;
}

static const char *runtime_name(void) {
    static const char *const names[] = {"libstdc++.so.6", "libc++abi.so.1"};
    const char *file = file_of(cxx_throw);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strcmp(basename(file), names[i]) == 0) return file;
    return "";
}

static bool defines_malloc(const char *file) {
    bool is_library = strchr(file, '/') && strcmp(file, program_invocation_name) != 0;
    void *library = is_library ? dlopen(file, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    return library && file_of(dlsym(library, "malloc")) == file;
}

static void find_providers(const char *fields[]) {
    void *first = first_definition("malloc"), *next = dlsym(RTLD_NEXT, "malloc");
    bool is_own = first != next && !passes_on_to_malloc(first);
    fields[PROBE_MALLOC] = file_of(is_own ? first : next);
    if (is_own) return;
    const char *runtime = runtime_name();
    fields[PROBE_NEW] = new_provider(runtime);
    if (defines_malloc(fields[PROBE_NEW])) fields[PROBE_RUNTIME] = runtime;
}

__attribute__((constructor)) static void report_providers(void) {
    int saved_errno = errno;
    const char *path = getenv(PROBE_FILE_VARIABLE);
    int file = path ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (file >= 0) {
        char image[2 * sizeof stack_start + 1];
        snprintf(image, sizeof image, "%lx", (unsigned long)stack_start);
        const char *fields[PROBE_FIELDS] = {program_invocation_name, "", "", "", image};
        find_providers(fields);
        /* One write, so that the records of concurrent programs do not mix. */
        struct iovec record[PROBE_FIELDS];
        for (size_t i = 0; i < PROBE_FIELDS; i++)
            record[i] = (struct iovec){(void *)fields[i], strlen(fields[i]) + 1};
        (void)!writev(file, record, PROBE_FIELDS);
        close(file);
    }
    errno = saved_errno;
}
