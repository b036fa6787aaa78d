/* The malloc family, with glibc's edge cases. The alloc_* cases hold more of them. */
#include <dlfcn.h>
#include <malloc.h>

#include "support/scenario.h"

static const size_t sizes[] = {1,     8,     16,    17,       100,    1000,   4096,
                               20000, 84999, 85000, 300 * KB, 3 * MB, 40 * MB};
static volatile size_t huge = SIZE_MAX;

static void assert_aligned_and_free(void *block, size_t alignment, size_t size) {
    assert_non_null(block);
    assert_int_equal((uintptr_t)block % alignment, 0);
    assert_true(malloc_usable_size(block) >= size);
    free(memset(block, 1, size));
}

static void every_small_size_gets_room_of_its_own(void) {
    for (size_t size = 1; size <= 90000; size += size < 5000 ? 1 : 61) {
        char *first = malloc(size), *second = malloc(size);
        assert_true(first && second);
        size_t usable = malloc_usable_size(first);
        assert_in_range(usable, size, size * 3 / 2 + 32);
        assert_true(second >= first + usable || second + malloc_usable_size(second) <= first);
        assert_aligned_and_free(first, size < 16 ? 8 : 16, size);
        free(second);
    }
}

static void calloc_clears_recycled_memory(void) {
    for (int i = 0; i < COUNT(sizes); i++) {
        void *blocks[64];
        int count = sizes[i] < MB ? COUNT(blocks) : 2;
        for (int j = 0; j < count; j++) blocks[j] = touched(sizes[i]);
        for (int j = 0; j < count; j++) free(blocks[j]);
        for (int j = 0; j < count; j++) {
            blocks[j] = calloc(sizes[i], 1);
            assert_true(blocks[j] && is_all(blocks[j], 0, sizes[i]));
            memset(blocks[j], 0xEE, sizes[i]);
        }
        for (int j = 0; j < count; j++) free(blocks[j]);
    }
}

/* The kernel refuses to discard locked pages, so they keep their contents. */
static void calloc_clears_locked_blocks(void) {
    for (int i = 0; sizes[i] <= 3 * MB; i++) {
        void *block = touched(sizes[i]);
        skip_unless(mlock(block, sizes[i]) == 0);
        free(block);
        malloc_trim(0);
        block = calloc(1, sizes[i]);
        assert_true(block && is_all(block, 0, sizes[i]));
        free(block);
    }
}

static void calloc_clears_after_mlockall(void) {
    free(touched(100));
    /* Only a process that may lock any amount can go on allocating. */
    void *probe = map_anonymous(256 * MB, MAP_PRIVATE);
    skip_unless(mlock2(probe, 256 * MB, MLOCK_ONFAULT) == 0 && munmap(probe, 256 * MB) == 0);
    assert_int_equal(mlockall(MCL_CURRENT | MCL_FUTURE), 0);
    calloc_clears_recycled_memory();
    malloc_trim(0);
    calloc_clears_recycled_memory();
    assert_in_range(rss_mb(), 0, 512);
}

static void realloc_keeps_contents_between_any_sizes(void) {
    for (int from = 0; from < COUNT(sizes) - 1; from++)
        for (int to = 0; to < COUNT(sizes); to++) {
            void *block = realloc(fill(touched(sizes[from]), sizes[from]), sizes[to]);
            assert_true(block && malloc_usable_size(block) >= sizes[to]);
            assert_true(intact(block, sizes[from < to ? from : to]));
            free(block);
        }
}

static void reallocarray_multiplies(void) {
    void *block = reallocarray(NULL, 25, 4);
    assert_non_null(block);
    block = reallocarray(fill(block, 100), 1000, 100);
    assert_true(block && intact(block, 100) && malloc_usable_size(block) >= 100000);
    assert_null(reallocarray(block, 0, 100));
}

static void zero_bytes_give_a_unique_block(void) {
    void *blocks[] = {calloc(0, huge),     calloc(huge, 0), memalign(64, 0), aligned_alloc(PAGE, 0),
                      memalign(4 * MB, 0), valloc(0),       pvalloc(0),      NULL};
    assert_int_equal(posix_memalign(&blocks[COUNT(blocks) - 1], 32, 0), 0);
    for (int i = 0; i < COUNT(blocks); i++) {
        assert_non_null(blocks[i]);
        for (int j = 0; j < i; j++) assert_ptr_not_equal(blocks[i], blocks[j]);
    }
    for (int i = 0; i < COUNT(blocks); i++) free(blocks[i]);
}

static void memalign_rounds_odd_alignments_up(void) {
    const size_t alignments[][2] = {{0, 16}, {1, 16}, {3, 16}, {24, 32}, {100, 128}, {5000, 8192}};
    for (int i = 0; i < COUNT(alignments); i++) {
        void *blocks[8];
        for (int j = 0; j < COUNT(blocks); j++) blocks[j] = memalign(alignments[i][0], 40);
        for (int j = 0; j < COUNT(blocks); j++)
            assert_aligned_and_free(blocks[j], alignments[i][1], 40);
    }
    assert_aligned_and_free(aligned_alloc(64, 100), 64, 100);
    assert_aligned_and_free(pvalloc(PAGE + 1), PAGE, 2 * PAGE);
}

static void impossible_alignments_fail(void) {
    void *block = &block;
    assert_fails(memalign(huge / 2 + 2, 1), NULL, EINVAL);
    assert_fails(memalign(huge / 2 + 1, 1), NULL, ENOMEM);
    assert_fails(aligned_alloc(huge / 4 + 1, huge / 4 * 3), NULL, ENOMEM);
    assert_fails(valloc(huge - 8), NULL, ENOMEM);
    assert_int_equal(posix_memalign(&block, 64, huge - 8), ENOMEM);
    assert_int_equal(posix_memalign(&block, huge / 2 + 1, 8), ENOMEM);
    assert_ptr_equal(block, &block);
}

static void free_keeps_errno(void) {
    for (int i = 0; i < COUNT(sizes); i++) {
        void *block = touched(sizes[i]);
        /* If this succeeds, returning the pages fails. */
        mlock(block, sizes[i]);
        errno = EDOM;
        free(block);
        assert_int_equal(errno, EDOM);
    }
}

static void sized_frees_release_the_block(void) {
    /* Looked up, because glibc before 2.43 has neither. */
    void (*sized)(void *, size_t) = dlsym(RTLD_DEFAULT, "free_sized");
    void (*aligned_sized)(void *, size_t, size_t) = dlsym(RTLD_DEFAULT, "free_aligned_sized");
    MUST(sized && aligned_sized);
    sized(NULL, 0);
    aligned_sized(NULL, 64, 0);

    uint64_t before = statistics().live_bytes;
    for (int i = 0; i < COUNT(sizes); i++) {
        sized(malloc(sizes[i]), sizes[i]);
        sized(realloc(malloc(2 * sizes[i]), sizes[i]), sizes[i]);
        aligned_sized(aligned_alloc(PAGE, sizes[i]), PAGE, sizes[i]);
    }
    assert_int_equal(statistics().live_bytes, before);
}

static void mallopt_accepts_what_programs_set(void) {
    assert_int_equal(mallopt(M_TRIM_THRESHOLD, 128 * KB), 1);
    assert_int_equal(mallopt(M_TRIM_THRESHOLD, -1), 1);
    assert_int_equal(mallopt(M_TOP_PAD, MB), 1);
    assert_int_equal(mallopt(M_MMAP_THRESHOLD, MB), 1);
    assert_int_equal(mallopt(M_MMAP_MAX, 0), 1);
    assert_int_equal(mallopt(M_ARENA_MAX, 1), 1);
    assert_int_equal(mallopt(M_MXFAST, 0), 1);
    assert_aligned_and_free(malloc(40 * MB), 16, 40 * MB);
}

static const struct scenario scenarios[] = {
    IN_EVERY_MODE(every_small_size_gets_room_of_its_own),
    IN_EVERY_MODE(calloc_clears_recycled_memory),
    IN_EVERY_MODE(calloc_clears_locked_blocks),
    IN_EVERY_MODE(calloc_clears_after_mlockall),
    IN_EVERY_MODE(realloc_keeps_contents_between_any_sizes),
    IN_EVERY_MODE(reallocarray_multiplies),
    IN_EVERY_MODE(zero_bytes_give_a_unique_block),
    IN_EVERY_MODE(memalign_rounds_odd_alignments_up),
    IN_EVERY_MODE(impossible_alignments_fail),
    IN_EVERY_MODE(free_keeps_errno),
    IN_EVERY_MODE(sized_frees_release_the_block),
    IN_EVERY_MODE(mallopt_accepts_what_programs_set),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}
