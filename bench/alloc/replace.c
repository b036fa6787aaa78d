/* Random replacement, with each way of getting a block. */
#include "pool.h"

enum { PAGE = 4096 };

static inline void *touched_block(size_t size, uint64_t stamp) {
    char *block = block_new(size, stamp);
    for (size_t offset = PAGE; offset < size; offset += PAGE) block[offset] = 1;
    return block;
}

static inline void *zeroed_block(size_t size, uint64_t stamp) {
    char *block = checked(calloc(1, size));
    if (block[0] | block[size / 2] | block[size - 1]) errx(EXIT_FAILURE, "calloc left a byte set");
    return stamped(block, size, stamp);
}

static inline void *aligned_block(size_t size, uint64_t stamp) {
    /* Mostly vectors and cache lines, now and then a page. */
    static const size_t alignments[] = {32, 64, 64, 32, 64, 128, 256, PAGE};
    size_t alignment = alignments[stamp % COUNT_OF(alignments)];
    void *block;
    if (posix_memalign(&block, alignment, size) || ((uintptr_t)block & (alignment - 1)))
        errx(EXIT_FAILURE, "no block aligned to %zu bytes", alignment);
    return stamped(block, size, stamp);
}

uint64_t replace_plain(struct shape shape) { return pool_run(shape, 1, block_new); }
uint64_t replace_touched(struct shape shape) { return pool_run(shape, 1, touched_block); }
uint64_t replace_zeroed(struct shape shape) { return pool_run(shape, 1, zeroed_block); }
uint64_t replace_aligned(struct shape shape) { return pool_run(shape, 1, aligned_block); }
