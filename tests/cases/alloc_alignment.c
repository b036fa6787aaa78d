/* Every power-of-two alignment up to 256 MB is honoured by every aligned entry
 * point, and the blocks can be resized and freed. Bad alignments are refused. */
#include "case.h"
#include <malloc.h>

static void check(const char *function, void *block, size_t alignment, size_t size) {
    REQUIRE(block, "%s(%zu, %zu) failed", function, alignment, size);
    REQUIRE((uintptr_t)block % alignment == 0, "%s(%zu, %zu) is misaligned", function, alignment,
            size);
    REQUIRE(malloc_usable_size(block) >= size, "%s(%zu, %zu) is short", function, alignment, size);
    block = realloc(fill(block, size), size + 100);
    REQUIRE(block && intact(block, size), "realloc damaged %s(%zu, %zu)", function, alignment,
            size);
    free(block);
}

static void check_all_functions(size_t alignment, size_t size) {
    void *first = NULL;
    int error = posix_memalign(&first, alignment, size);
    void *second = aligned_alloc(alignment, size), *third = memalign(alignment, size);
    check("posix_memalign", error ? NULL : first, alignment, size);
    check("aligned_alloc", second, alignment, size);
    check("memalign", third, alignment, size);
}

int main(void) {
    for (size_t alignment = sizeof(void *); alignment <= 256 * MB; alignment *= 2) {
        check_all_functions(alignment, 8);
        check_all_functions(alignment, 5000);
        if (alignment <= 4 * MB) check_all_functions(alignment, alignment);
    }
    check("valloc", valloc(100), PAGE, 100);
    check("pvalloc", pvalloc(100), PAGE, PAGE);

    const size_t bad[] = {0, 4, 24, PAGE + 8};
    for (int i = 0; i < COUNT(bad); i++) {
        void *result = NULL;
        REQUIRE(posix_memalign(&result, bad[i], 8) == EINVAL && !result,
                "posix_memalign did not refuse alignment %zu with EINVAL", bad[i]);
    }
}
