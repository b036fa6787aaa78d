/* A program that is linked with jemalloc, and mixes its calls with the standard ones. All that it
 * expects holds on jemalloc itself. */
#include <malloc.h>

#include "support/common.h"

void *mallocx(size_t size, int flags);
void *rallocx(void *block, size_t size, int flags);
size_t xallocx(void *block, size_t size, size_t extra, int flags);
size_t sallocx(const void *block, int flags);
void dallocx(void *block, int flags);
void sdallocx(void *block, size_t size, int flags);
size_t nallocx(size_t size, int flags);

/* The low bits are the logarithm of the alignment. */
enum { ZERO = 0x40, NO_CACHE = 1 << 8, FIRST_ARENA = 1 << 20 };

static const size_t sizes[] = {1, 16, 100, 4096, 20000, 84999, 85000, 300 * KB, 5 * MB};
static const int flag_sets[] = {0, ZERO, 6, 12 | ZERO, 18, NO_CACHE | FIRST_ARENA};

static size_t check_new(const char *block, size_t size, int flags) {
    MUST(block && (uintptr_t)block % (1UL << (flags % ZERO)) == 0);
    size_t usable = sallocx(block, flags);
    MUST(usable >= size && usable == malloc_usable_size((void *)block));
    MUST(!is_reclaimed(block));
    return usable;
}

static void allocate(size_t size, int flags) {
    /* Each round but the first gets memory that was written. */
    for (int round = 0; round < 4; round++) {
        char *block = mallocx(size, flags);
        size_t usable = check_new(block, size, flags);
        MUST(usable == nallocx(size, flags));
        MUST(!(flags & ZERO) || is_all(block, 0, usable));
        memset(block, 0xEE, usable);
        if (round == 0)
            dallocx(block, flags);
        else if (round == 1)
            sdallocx(block, size, flags);
        else
            free(block);
    }
}

static void resize(size_t from, size_t to, int flags) {
    free(touched(to));
    char *block = malloc(from);
    size_t old = check_new(block, from, 0);
    block = rallocx(memset(block, 7, old), to, flags);
    size_t usable = check_new(block, to, flags);
    MUST(is_all(block, 7, old < to ? old : to));
    MUST(!(flags & ZERO) || usable <= old || is_all(block + old, 0, usable - old));
    size_t in_place = xallocx(block, 2 * to, 0, flags);
    MUST(in_place >= usable && in_place == sallocx(block, flags));
    dallocx(realloc(block, from), 0);
}

static void refuse_too_much(void) {
    void *block = new_block();
    for (int i = 0; i < COUNT(flag_sets); i++) {
        MUST(!nallocx(SIZE_MAX, flag_sets[i]) && !mallocx(SIZE_MAX, flag_sets[i]));
        MUST(!rallocx(block, SIZE_MAX, flag_sets[i]) && intact(block, BLOCK));
    }
    MUST(!nallocx(1, 63) && !mallocx(1, 63));
    dallocx(block, 0);
}

int main(void) {
    for (int i = 0; i < COUNT(sizes); i++) {
        for (int j = 0; j < COUNT(flag_sets); j++) {
            allocate(sizes[i], flag_sets[j]);
            for (int k = 0; k < COUNT(sizes); k++) resize(sizes[i], sizes[k], flag_sets[j]);
        }
    }
    refuse_too_much();
    if (!tenure_stats) return puts("jemalloc") < 0;

    uint64_t before = statistics().live_bytes;
    void *block = mallocx(MB, ZERO);
    MUST(statistics().live_bytes >= before + MB);
    dallocx(block, 0);
    MUST(statistics().live_bytes < before + MB);
    return puts("tenure") < 0;
}
