/* A huge fault is usually ten times cheaper than the 512 small ones that it replaces, but several
 * times dearer when the kernel must compact memory, or a hypervisor must supply it while small
 * pages are at hand. So both kinds are timed, and a run of losses sends the heap back to small
 * pages for a while. */
#include "heap/huge_pages.h"

#include "heap/extent.h"
#include "os/clock.h"
#include "os/pages.h"

/* In a smaller heap the unused end of one huge page is too large a share. */
#define MIN_HEAP_BYTES (8 * MIB)

/* What it costs to fault in a chunk by small pages: at the least, and the most that is believed. */
#define LEAST_SMALL_COST (600 * (int64_t)MICROSECOND)
#define MOST_SMALL_COST (16 * LEAST_SMALL_COST)
/* Each chunk passed over earns this share of its cost, which bounds what slow faults add to growth.
 */
enum { PASSES_PER_COST = 10 };
/* Past gains excuse a few slow faults, not a long run; one stall must not end huge pages for good.
 */
#define BALANCE_LIMIT (16 * LEAST_SMALL_COST)

/* Filled blocks earn up to this many times the size of the largest, for blocks of up to twice it.
 */
enum { MAX_EARNED_BLOCKS = 4 };

static bool enabled;
static size_t earned_bytes, largest_filled;
/* In nanoseconds. A lost update only blurs the estimates. */
static int64_t balance, small_cost = LEAST_SMALL_COST;

void huge_pages_enable(void) { enabled = true; }

static void credit(int64_t nanoseconds) {
    int64_t sum = LOAD(balance) + nanoseconds;
    STORE(balance, sum > BALANCE_LIMIT    ? BALANCE_LIMIT
                   : sum < -BALANCE_LIMIT ? -BALANCE_LIMIT
                                          : sum);
}

/* The fault's time stands for this many chunks. */
static bool offer(uintptr_t chunk_start, int64_t chunks) {
    if (!enabled || space_dirty_bytes() < MIN_HEAP_BYTES) return false;
    if (space_count_flag(PAGE_DIRTY, chunk_start, chunk_start + CHUNK_BYTES)) return false;
    if (LOAD(balance) < 0) {
        credit(LOAD(small_cost) / PASSES_PER_COST * chunks);
        return false;
    }
    pages_note_huge(chunk_start, chunk_start + (size_t)chunks * CHUNK_BYTES);
    uint64_t before = os_now();
    if (!os_memory_fault_huge_page(chunk_start)) return false;
    credit((LOAD(small_cost) - (int64_t)(os_now() - before)) * chunks);
    return true;
}

bool huge_pages_offer(uintptr_t chunk_start) { return offer(chunk_start, 1); }

/* The estimate follows about the last chunk's worth. */
void huge_pages_populate_small(uintptr_t start, size_t size) {
    uint64_t before = os_now();
    os_memory_populate(start, size);
    size_t parts = CHUNK_BYTES / size;
    int64_t cost =
        (int64_t)clamp_size((os_now() - before) * parts, LEAST_SMALL_COST, MOST_SMALL_COST);
    STORE(small_cost, LOAD(small_cost) + (cost - LOAD(small_cost)) / (int64_t)parts);
}

void huge_pages_observe(uintptr_t start, uintptr_t end) {
    size_t size = end - start, earned = LOAD(earned_bytes),
           largest = max_size(LOAD(largest_filled), size);
    if (!enabled || size < 2 * CHUNK_BYTES || earned >= MAX_EARNED_BLOCKS * size) return;
    bool is_filled = pages_look_filled(start, end, os_memory_is_readable);
    STORE(earned_bytes, is_filled ? min_size(earned + size, MAX_EARNED_BLOCKS * largest) : 0);
    STORE(largest_filled, is_filled ? largest : 0);
}

/* Only the first chunk is faulted in, to be timed. The rest come as the program touches them. */
bool huge_pages_offer_block(uintptr_t start, uintptr_t end, size_t size) {
    start = align_up(start, CHUNK_BYTES);
    size_t bytes = align_down(min_size(excess_over(end, start), LOAD(earned_bytes)), CHUNK_BYTES);
    if (!bytes || size / 2 > LOAD(largest_filled) + CHUNK_BYTES ||
        !offer(start, (int64_t)(bytes / CHUNK_BYTES)))
        return false;
    STORE(earned_bytes, excess_over(LOAD(earned_bytes), bytes));
    return bytes > CHUNK_BYTES && LOAD(balance) >= 0 && os_memory_advise_huge(start, bytes, true);
}

void huge_pages_leave_to_system(uintptr_t start, uintptr_t end) {
    if (!enabled || end - start < 2 * CHUNK_BYTES) return;
    pages_note_huge(start, end);
    os_memory_map_neutral(start, end - start);
}

static size_t rejoin_offset = SIZE_MAX;

void huge_pages_note_fork_over(void) { STORE(rejoin_offset, enabled ? 0 : SIZE_MAX); }

/* Blocks that are too small to have been left to the system, or to the program's advice. */
static bool is_full_of_blocks(uintptr_t start) {
    for (uintptr_t unit = start; unit < start + CHUNK_BYTES; unit += UNIT_BYTES) {
        uintptr_t owner = LOAD(*space_owner(unit));
        const struct extent *large = (const struct extent *)(owner - OWNER_IS_EXTENT);
        if (!owner ||
            (owner & OWNER_IS_EXTENT && LOAD(large->end) - LOAD(large->start) >= 2 * CHUNK_BYTES))
            return false;
    }
    return true;
}

/* What is not resident would become so. */
static bool is_worth_joining(uintptr_t start) {
    uintptr_t end = start + CHUNK_BYTES;
    return is_full_of_blocks(start) && space_count_flag(PAGE_DIRTY, start, end) == CHUNK_BYTES &&
           !space_count_flag(PAGE_MERGED, start, end) &&
           !space_count_flag(PAGE_ALTERED, start, end) &&
           os_pages_absent_bytes(start, end, CHUNK_BYTES) <= CHUNK_BYTES / 32;
}

/* It follows the top of the heap at a distance, since the last chunks are still being filled. */
void huge_pages_join_some(size_t chunks) {
    enum { MOST_AT_ONCE = 4, UNSETTLED_CHUNKS = 8 };
    for (chunks = min_size(chunks, MOST_AT_ONCE); chunks; chunks--) {
        size_t offset = LOAD(rejoin_offset);
        if (offset >= excess_over(LOAD(space.span), UNSETTLED_CHUNKS * CHUNK_BYTES) ||
            !__atomic_compare_exchange_n(&rejoin_offset, &offset, offset + CHUNK_BYTES, false,
                                         __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            return;
        uintptr_t start = space.base + offset;
        if (!is_worth_joining(start)) continue;
        pages_note_huge(start, start + CHUNK_BYTES);
        os_memory_join_huge_page(start);
    }
}
