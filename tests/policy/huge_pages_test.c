/* When huge pages are taken, on an imaginary machine. The policy keeps its state to itself, so each
 * test is a scenario, with a process of its own. */
#include "heap/huge_pages.h"
#include "os/clock.h"

#include "../support/scenario.h"

/* What the policy believes that a chunk costs in small faults. */
#define BREAK_EVEN (600 * MICROSECOND)
#define SOME_CHUNK (1024 * CHUNK_BYTES)

static struct {
    uint64_t now, fault_cost, small_page_cost;
    bool lacks_huge_pages, is_unreadable;
    uintptr_t dirty_page, last_fault;
    size_t faults, advised_bytes;
} machine;

/* Stand-ins for the rest of the library. */

static struct chunk chunks[2048];
struct space space = {.chunks = chunks};

uint64_t os_time_on(UNUSED clockid_t clock) { return machine.now; }

bool os_memory_advise_huge(uintptr_t start, size_t size, bool wanted) {
    assert_true(wanted && start == machine.last_fault && size % CHUNK_BYTES == 0);
    machine.advised_bytes += size - CHUNK_BYTES; /* The first is counted as a fault. */
    return true;
}

bool os_memory_fault_huge_page(uintptr_t start) {
    assert_int_equal(start % CHUNK_BYTES, 0);
    if (machine.lacks_huge_pages) return false;
    machine.now += machine.fault_cost;
    machine.last_fault = start;
    machine.faults++;
    return true;
}

void os_memory_populate(UNUSED uintptr_t start, size_t size) {
    machine.now += size / PAGE_BYTES * machine.small_page_cost;
}

bool os_memory_is_readable(uintptr_t address) {
    (void)address;
    return !machine.is_unreadable;
}

size_t space_count_flag(enum page_flag flag, uintptr_t start, uintptr_t end) {
    return flag == PAGE_DIRTY && machine.dirty_page - start < end - start ? PAGE_BYTES : 0;
}

static void enable_in_big_heap(void) {
    space.dirtied_bytes = GIB;
    huge_pages_enable();
}

static bool offer(void) { return huge_pages_offer(SOME_CHUNK); }

/* How many offers in a row get this answer, up to 1,000. One more is made. */
static int run_of(bool answer) {
    int count = 0;
    while (count < 1000 && offer() == answer) count++;
    return count;
}

/* Shows the policy a block in which one page in `stride` was written. */
static void observe(size_t size, size_t stride) {
    char *block = map_anonymous(size, MAP_PRIVATE);
    for (size_t at = 0; at < size; at += stride * PAGE_BYTES) block[at + PAGE_BYTES - 1] = 1;
    if (machine.is_unreadable) MUST(mprotect(block, size, PROT_NONE) == 0);
    huge_pages_observe((uintptr_t)block, (uintptr_t)block + size);
    MUST(munmap(block, size) == 0);
}

static size_t huge_bytes_of(size_t size) {
    machine.faults = machine.advised_bytes = 0;
    bool has_advice = huge_pages_offer_block(SOME_CHUNK, SOME_CHUNK + size, size);
    assert_int_equal(has_advice, machine.advised_bytes != 0);
    assert_in_range(machine.faults, 0, 1); /* The rest must wait to be touched. */
    return machine.faults * CHUNK_BYTES + machine.advised_bytes;
}

/* All that has been earned. */
static size_t huge_bytes_of_new_blocks(void) {
    size_t total = 0;
    for (size_t bytes; (bytes = huge_bytes_of(8 * MIB));) total += bytes;
    return total;
}

static void none_are_taken_until_enabled(void) {
    space.dirtied_bytes = GIB;
    assert_false(offer());
    huge_pages_enable();
    assert_true(offer());
    assert_int_equal(machine.faults, 1);
    assert_int_equal(machine.last_fault, SOME_CHUNK);
}

static void a_heap_under_8_megabytes_takes_none(void) {
    enable_in_big_heap();
    space.cleaned_bytes = space.dirtied_bytes - 8 * MIB + PAGE_BYTES;
    assert_false(offer());
    space.cleaned_bytes -= PAGE_BYTES;
    assert_true(offer());
}

static int taken_beside_small_pages_of(uint64_t cost) {
    machine.small_page_cost = cost;
    int taken = 0;
    for (int chunk = 0; chunk < 1000; chunk++) {
        bool is_taken = offer();
        taken += is_taken;
        for (size_t unit = 0; unit < CHUNK_UNITS && !is_taken; unit++)
            huge_pages_populate_small(SOME_CHUNK, UNIT_BYTES);
    }
    return taken;
}

static void slow_faults_are_taken_if_small_ones_are_slower(void) {
    enable_in_big_heap();
    machine.fault_cost = 4500 * MICROSECOND;
    assert_in_range(taken_beside_small_pages_of(MICROSECOND), 1, 20);
    assert_in_range(taken_beside_small_pages_of(11 * MICROSECOND), 980, 1000);
}

static void a_chunk_with_a_resident_page_takes_none(void) {
    enable_in_big_heap();
    machine.dirty_page = SOME_CHUNK + CHUNK_BYTES - PAGE_BYTES;
    assert_false(offer());
    machine.dirty_page += PAGE_BYTES;
    assert_true(offer());
}

static void a_failed_fault_is_reported_and_spends_nothing(void) {
    enable_in_big_heap();
    observe(4 * MIB, 1);
    machine.lacks_huge_pages = true;
    assert_false(offer());
    assert_int_equal(huge_bytes_of_new_blocks(), 0);
    machine.lacks_huge_pages = false;
    assert_int_equal(huge_bytes_of_new_blocks(), 4 * MIB);
}

static void faults_that_break_even_go_on(void) {
    enable_in_big_heap();
    machine.fault_cost = BREAK_EVEN;
    assert_int_equal(run_of(true), 1000);
    machine.fault_cost++;
    assert_int_equal(run_of(true), 1);
}

static void past_gains_excuse_only_a_few_slow_faults(void) {
    enable_in_big_heap();
    assert_int_equal(run_of(true), 1000);
    machine.fault_cost = 2 * BREAK_EVEN;
    assert_int_equal(run_of(true), 17);
}

static void one_stall_does_not_end_them_for_good(void) {
    enable_in_big_heap();
    machine.fault_cost = 60 * SECOND;
    assert_true(offer());
    assert_int_equal(run_of(false), 160);
}

static void slow_faults_add_at_most_a_tenth_to_growth(void) {
    enum { OFFERS = 100000 };
    unsigned seed = test_seed();
    enable_in_big_heap();
    for (int i = 0; i < OFFERS; i++) {
        machine.fault_cost = rand_r(&seed) % (16 * BREAK_EVEN);
        if (!offer()) machine.now += BREAK_EVEN;
    }
    assert_in_range(machine.now, 0, (OFFERS + OFFERS / 10 + 16) * BREAK_EVEN);
    assert_true(machine.faults > OFFERS / 100);
}

static void a_filled_block_earns_its_size_once(void) {
    enable_in_big_heap();
    assert_int_equal(huge_bytes_of_new_blocks(), 0);
    observe(4 * MIB - PAGE_BYTES, 1);
    assert_int_equal(huge_bytes_of_new_blocks(), 0);
    observe(6 * MIB, 1);
    assert_int_equal(huge_bytes_of_new_blocks(), 6 * MIB);
    assert_int_equal(huge_bytes_of_new_blocks(), 0);
}

static void earnings_are_limited(void) {
    enable_in_big_heap();
    for (int i = 0; i < 6; i++) observe(4 * MIB, 1);
    assert_int_equal(huge_bytes_of_new_blocks(), 16 * MIB);
    for (int i = 0; i < 6; i++) observe(48 * MIB, 1);
    assert_int_equal(huge_bytes_of_new_blocks(), 4 * (48 * MIB));
}

static void a_far_bigger_block_gets_none(void) {
    enable_in_big_heap();
    for (int i = 0; i < 2; i++) observe(16 * MIB, 1);
    assert_int_equal(huge_bytes_of(40 * MIB), 0);
    assert_int_equal(huge_bytes_of(32 * MIB), 32 * MIB);
}

static void a_sparse_block_forfeits_all(void) {
    enable_in_big_heap();
    for (size_t stride = 2; stride <= 512; stride *= 2) {
        observe(4 * MIB, 1);
        observe(10 * MIB, stride);
        assert_int_equal(huge_bytes_of_new_blocks(), 0);
    }
}

static void an_unreadable_block_is_not_read(void) {
    enable_in_big_heap();
    machine.is_unreadable = true;
    observe(4 * MIB, 1);
    assert_int_equal(huge_bytes_of_new_blocks(), 0);
}

static void only_whole_chunks_of_a_block_are_taken(void) {
    enable_in_big_heap();
    observe(8 * MIB, 1);
    huge_pages_offer_block(SOME_CHUNK - PAGE_BYTES, SOME_CHUNK + 2 * CHUNK_BYTES - PAGE_BYTES,
                           2 * CHUNK_BYTES);
    assert_int_equal(machine.faults, 1);
    assert_int_equal(machine.last_fault, SOME_CHUNK);
}

static const struct scenario scenarios[] = {
    SCENARIO(none_are_taken_until_enabled, MANUAL),
    SCENARIO(a_heap_under_8_megabytes_takes_none, MANUAL),
    SCENARIO(a_chunk_with_a_resident_page_takes_none, MANUAL),
    SCENARIO(slow_faults_are_taken_if_small_ones_are_slower, MANUAL),
    SCENARIO(a_failed_fault_is_reported_and_spends_nothing, MANUAL),
    SCENARIO(faults_that_break_even_go_on, MANUAL),
    SCENARIO(past_gains_excuse_only_a_few_slow_faults, MANUAL),
    SCENARIO(one_stall_does_not_end_them_for_good, MANUAL),
    SCENARIO(slow_faults_add_at_most_a_tenth_to_growth, MANUAL),
    SCENARIO(a_filled_block_earns_its_size_once, MANUAL),
    SCENARIO(earnings_are_limited, MANUAL),
    SCENARIO(a_far_bigger_block_gets_none, MANUAL),
    SCENARIO(a_sparse_block_forfeits_all, MANUAL),
    SCENARIO(an_unreadable_block_is_not_read, MANUAL),
    SCENARIO(only_whole_chunks_of_a_block_are_taken, MANUAL),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}
