/* Reaches the allocator in the way that its argument names. Each needs a process of its own,
 * because the first rebinds the names for all. */
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "../support/common.h"
#include "os/cpu.h"

#define PLUGIN "lib/plugin.so"
#define OLDEST_VERSION "GLIBC_2.2.5"

enum { DEEP = RTLD_NOW | RTLD_DEEPBIND };

extern void *opened_early;
void *open_by_runpath(void);
void *look_up_next(const char *name);

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t each);
void *__libc_realloc(void *block, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void *__libc_valloc(size_t size);
void *__libc_pvalloc(size_t size);
void __libc_free(void *block);

int which_copy(void);
int which_copy(void) { return 1; }

static void *libc(void) { return dlopen(LIBC_SO, RTLD_NOW); }

static bool is_tenures(const void *block) {
    return ((uintptr_t)block >> CPU_TOP_BYTE_SHIFT) - CPU_HEAP_FIRST_TOP_BYTE < CPU_HEAP_TOP_BYTES;
}

static void check_and_free(void *block) {
    MUST(block && is_tenures(block));
    free(block);
}

static void use_plugin(void *plugin) {
    REQUIRE(plugin, "%s", dlerror());
    int (*copy_in_use)(void) = dlsym(plugin, "copy_in_use");
    void *(*trade)(void *) = dlsym(plugin, "trade");
    MUST(copy_in_use() == 2);
    check_and_free(trade(touched(100)));
}

static void use_pair(void *(*allocate)(size_t), void (*release)(void *)) {
    MUST(allocate && release);
    release(touched(100));
    check_and_free(allocate(100));
}

static const char *table_of(void *library, long tag) {
    struct link_map *map;
    MUST(library && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0);
    const ElfW(Dyn) *entry = map->l_ld;
    while (entry->d_tag != tag) entry++;
    return (const char *)entry->d_un.d_ptr;
}

static void *second_libc(void) { return dlmopen(LM_ID_NEWLM, LIBC_SO, RTLD_NOW); }

/* The table of symbols is followed by their names. */
static bool libc_is_untouched(void) {
    const char *symbols = table_of(libc(), DT_SYMTAB), *names = table_of(libc(), DT_STRTAB);
    MUST(names > symbols);
    return memcmp(symbols, table_of(second_libc(), DT_SYMTAB), names - symbols) == 0;
}

static void deep(void) { use_plugin(dlopen(PLUGIN, DEEP)); }
static void base_namespace(void) { use_plugin(dlmopen(LM_ID_BASE, PLUGIN, DEEP)); }
static void early(void) { use_plugin(opened_early); }

static void runpath(void) {
    MUST(!dlopen("plugin.so", RTLD_NOW) && strstr(dlerror(), "plugin.so"));
    use_plugin(open_by_runpath());
}

static void real_dlopen(void) {
    __typeof__(dlopen) *open_library = dlsym(libc(), "dlopen");
    use_plugin(open_library(PLUGIN, DEEP));
}

static void *open_with_others(void *barrier) {
    pthread_barrier_wait(barrier);
    deep();
    return NULL;
}

static void threads(void) {
    pthread_t all[4];
    pthread_barrier_t barrier;
    MUST(pthread_barrier_init(&barrier, NULL, COUNT(all)) == 0);
    for (int i = 0; i < COUNT(all); i++) all[i] = start_thread(open_with_others, &barrier);
    for (int i = 0; i < COUNT(all); i++) join(all[i]);
}

static void handle(void) {
    use_pair(dlsym(libc(), "malloc"), dlsym(libc(), "free"));
    static const char *const others[] = {
        "calloc",  "realloc",   "reallocarray",  "posix_memalign", "memalign",
        "valloc",  "pvalloc",   "aligned_alloc", "malloc_trim",    "malloc_usable_size",
        "mallopt", "mallinfo2", "__libc_malloc", "__libc_realloc", "__libc_free"};
    for (int i = 0; i < COUNT(others); i++)
        REQUIRE(dlsym(libc(), others[i]) == dlsym(RTLD_DEFAULT, others[i]), "%s", others[i]);
    MUST(dlsym(libc(), "read") != dlsym(RTLD_DEFAULT, "read"));
}

static void version(void) {
    use_pair(dlvsym(RTLD_DEFAULT, "malloc", OLDEST_VERSION),
             dlvsym(libc(), "cfree", OLDEST_VERSION));
}

static void next(void) {
    use_pair(look_up_next("malloc"), look_up_next("free"));
    MUST(dlsym(RTLD_NEXT, "look_up_next") && !look_up_next("look_up_next"));
}

static void aliases(void) {
    use_pair(__libc_malloc, __libc_free);
    use_pair(__libc_valloc, __libc_free);
    use_pair(__libc_pvalloc, __libc_free);
    check_and_free(__libc_calloc(2, 50));
    check_and_free(__libc_memalign(256, 100));
    check_and_free(__libc_realloc(touched(10), 1000));
    check_and_free(__libc_realloc(NULL, 1000));
}

static void new_namespace(void) {
    void *plugin = dlmopen(LM_ID_NEWLM, PLUGIN, DEEP);
    REQUIRE(plugin, "%s", dlerror());
    void *(*trade)(void *) = dlsym(plugin, "trade");
    void *(*allocate)(size_t) = dlsym(plugin, "malloc");
    MUST(!is_tenures(trade(allocate(100))));
}

/* glibc's own malloc lies at the same offset as in a second copy of the library. */
static void foreign(void) {
    void *copy = second_libc();
    void *(*allocate)(size_t) =
        (void *)((char *)dlsym(libc(), "qsort") +
                 ((char *)dlsym(copy, "malloc") - (char *)dlsym(copy, "qsort")));
    deep();
    void *block = realloc(fill(allocate(100), 100), 200);
    MUST(!is_tenures(block) && intact(block, 100) && malloc_usable_size(block) >= 200);
    free(block);
    MUST(allocate(200) == block);
}

static void unneeded(void) {
    MUST(dlopen(PLUGIN, RTLD_NOW) && dlsym(libc(), "freeaddrinfo") && dlsym(RTLD_DEFAULT, "free"));
    MUST(libc_is_untouched());
    MUST(dlsym(libc(), "free") && !libc_is_untouched());
}

static void own(void) {
    void *plugin = dlopen(PLUGIN, DEEP);
    REQUIRE(plugin, "%s", dlerror());
    void *(*trade)(void *) = dlsym(plugin, "trade");
    void *block = trade(touched(100));
    MUST(!is_tenures(block) && dlsym(libc(), "free") && libc_is_untouched());
    free(block);
}

static void refused(void) {
    struct sock_filter refuse_mprotect[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    MUST(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
               &(struct sock_fprog){COUNT(refuse_mprotect), refuse_mprotect}) == 0);
    errno = 0;
    void *(*allocate)(size_t) = dlsym(libc(), "malloc");
    MUST(errno == 0 && !dlerror());
    void *block = allocate(100);
    MUST(block && !is_tenures(block));
    free(block);
}

#define WAY(name) \
    { #name, name }

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {
        WAY(deep),    WAY(base_namespace), WAY(early),         WAY(runpath), WAY(real_dlopen),
        WAY(threads), WAY(handle),         WAY(version),       WAY(next),    WAY(aliases),
        WAY(foreign), WAY(unneeded),       WAY(new_namespace), WAY(own),     WAY(refused)};
    for (int i = 0; argc == 2 && i < COUNT(ways); i++) {
        if (strcmp(argv[1], ways[i].name) != 0) continue;
        ways[i].run();
        return 0;
    }
    die("no such way");
}
