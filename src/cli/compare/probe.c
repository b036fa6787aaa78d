#include "cli/compare/probe.h"

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

static const char *malloc_provider(void) {
    Dl_info place;
    const Elf64_Sym *symbol = NULL;
    if (!dladdr1(dlsym(RTLD_DEFAULT, "malloc"), &place, (void **)&symbol, RTLD_DL_SYMENT))
        return NULL;
    if (symbol && symbol->st_shndx != SHN_UNDEF) return place.dli_fname;
    /* A fixed-address program that takes malloc's address exports a stub. The stub leads to the
     * first real definition, and only the program comes before this library. */
    return dladdr(dlsym(RTLD_NEXT, "malloc"), &place) ? place.dli_fname : NULL;
}

static struct iovec terminated(const char *text) {
    return (struct iovec){(void *)text, strlen(text) + 1};
}

__attribute__((constructor)) static void report_provider(void) {
    int saved_errno = errno;
    const char *path = getenv(PROBE_FILE_VARIABLE), *provider = malloc_provider();
    int file = path && provider ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (file >= 0) {
        /* One write, so that the records of concurrent programs do not mix. */
        struct iovec record[] = {terminated(program_invocation_name), terminated(provider)};
        (void)!writev(file, record, 2);
        close(file);
    }
    errno = saved_errno;
}
