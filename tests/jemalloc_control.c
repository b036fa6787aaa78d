/* A program that is linked with jemalloc, and watches and purges its heap through mallctl. All that
 * it expects holds on jemalloc itself, but for what decay gives back. */
#include "support/common.h"

int mallctl(const char *name, void *old, size_t *old_size, void *new, size_t new_size);
int mallctlnametomib(const char *name, size_t *path, size_t *depth);
int mallctlbymib(const size_t *path, size_t depth, void *old, size_t *old_size, void *new,
                 size_t new_size);

typedef __typeof__(mallctl) control_function;

enum { HEAP = 8 * MB, PIECE = 1000 };

static int by_path(const char *name, void *old, size_t *old_size, void *new, size_t new_size) {
    size_t path[8], depth = COUNT(path);
    int error = mallctlnametomib(name, path, &depth);
    return error ? error : mallctlbymib(path, depth, old, old_size, new, new_size);
}

static int by_name(const char *name, void *old, size_t *old_size, void *new, size_t new_size) {
    return mallctl(name, old, old_size, new, new_size);
}

static size_t read_word(control_function *control, const char *name) {
    size_t value, size = sizeof value;
    MUST(control(name, &value, &size, NULL, 0) == 0 && size == sizeof value);
    return value;
}

struct figures {
    size_t allocated, active, resident, mapped;
};

static struct figures refresh(control_function *control) {
    uint64_t before = read_word(control, "epoch"), epoch = 1;
    size_t size = sizeof epoch;
    MUST(control("epoch", &epoch, &size, &epoch, size) == 0 && epoch == before + 1);
    struct figures now = {read_word(control, "stats.allocated"), read_word(control, "stats.active"),
                          read_word(control, "stats.resident"), read_word(control, "stats.mapped")};
    MUST(now.allocated <= now.active && now.active <= now.resident && now.active <= now.mapped);
    MUST(now.active % PAGE == 0);
    return now;
}

static void grow_and_shrink(control_function *control, const char *purge) {
    static void *volatile blocks[HEAP / PIECE];
    struct figures empty = refresh(control);
    for (int i = 0; i < COUNT(blocks); i++) blocks[i] = touched(PIECE);
    MUST(read_word(control, "stats.allocated") == empty.allocated);
    struct figures full = refresh(control);
    MUST(full.allocated > empty.allocated + HEAP - MB);
    MUST(full.active < empty.active + HEAP + 2 * MB);

    for (int i = 0; i < COUNT(blocks); i++) free(blocks[i]);
    struct figures freed = refresh(control);
    MUST(freed.allocated < empty.allocated + MB);
    long resident_mb = rss_mb();
    MUST(control(purge, NULL, NULL, NULL, 0) == 0);
    if (!tenure_stats && strstr(purge, "decay")) return;
    MUST(refresh(control).resident < freed.resident - HEAP / 2);
    MUST(rss_mb() <= resident_mb - HEAP / 2 / MB);
}

static void pass_on_the_rest(control_function *control) {
    size_t value = 0, size = sizeof value;
    MUST(read_word(control, "arenas.page") == PAGE);
    MUST(control("no.such.name", &value, &size, NULL, 0) == ENOENT);
    MUST(control("stats.allocated", NULL, NULL, &value, size) == EPERM);
    MUST(control("stats.allocated", NULL, NULL, NULL, 0) == 0);
    MUST(control("stats.allocated", &value, &(size_t){1}, NULL, 0) == EINVAL && value <= UINT8_MAX);
}

int main(void) {
    control_function *const controls[] = {by_name, by_path};
    for (int i = 0; i < COUNT(controls); i++) {
        grow_and_shrink(controls[i], "arena.4096.purge");
        grow_and_shrink(controls[i], "arena.0.purge");
        grow_and_shrink(controls[i], "arena.4096.decay");
        pass_on_the_rest(controls[i]);
        MUST(controls[i]("arena.4096.purge", NULL, NULL, NULL, 0) == 0);
    }
    return puts(tenure_stats ? "tenure" : "jemalloc") < 0;
}
