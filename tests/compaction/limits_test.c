/* What compaction must leave alone, and how it stops when the kernel says no. */
#include <linux/filter.h>
#include <linux/io_uring.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "compaction.h"

static void *page_of(const void *address) { return (void *)((uintptr_t)address & -PAGE); }

static void large_blocks_are_pinned(void) {
    char *large = touched(MB);
    merged_cache();
    assert_false(is_merged(large, MB));
    assert_in_range(statistics().pinned_large_bytes, MB, 2 * MB);
}

static void assert_pins(int (*alter)(void *page)) {
    struct cache cache = cache_thin(cache_new(FEW_ENTRIES));
    void *pages[8];
    struct entry *entry = cache.entries;
    for (int i = 0; i < COUNT(pages); i++) {
        for (entry += FEW_ENTRIES / 16; !entry->bytes;) entry++;
        skip_unless(alter(pages[i] = page_of(entry->bytes)) == 0);
    }
    compact_and_expect_merges();
    assert_in_range(statistics().pinned_protected_bytes, PAGE, COUNT(pages) * PAGE);
    for (int i = 0; i < COUNT(pages); i++) {
        assert_false(is_merged(pages[i], PAGE));
        assert_int_equal(mprotect(pages[i], PAGE, PROT_READ | PROT_WRITE), 0);
    }
    cache_check(cache);
}

static int lock(void *page) { return mlock(page, PAGE); }
static int forbid(void *page) { return mprotect(page, PAGE, PROT_NONE); }
static int protect_unseen(void *page) { return (int)syscall(SYS_mprotect, page, PAGE, PROT_READ); }
static int keep_from_dumps(void *page) { return madvise(page, PAGE, MADV_DONTDUMP); }

static void locked_pages_are_pinned(void) { assert_pins(lock); }
static void guard_pages_are_pinned(void) { assert_pins(forbid); }
static void pages_protected_by_a_raw_call_are_pinned(void) { assert_pins(protect_unseen); }
static void advised_pages_are_pinned(void) { assert_pins(keep_from_dumps); }

static atomic_bool is_on_small_stack, may_leave;

static void spin(void) {
    is_on_small_stack = true;
    while (!may_leave) continue;
}

enum { STACK_BYTES = 32 * KB, PIECE = 512 };

static void *run_on(void *stack) {
    ucontext_t home, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    coroutine.uc_link = &home;
    makecontext(&coroutine, spin, 0);
    swapcontext(&home, &coroutine);
    return NULL;
}

/* No one small block can hold a signal frame, so the stack is a run of them, whose top is alone on
 * its page. */
static void stacks_are_pinned(void) {
    static char *pieces[512];
    char *stack = NULL;
    for (int i = 0, run = 0; i < COUNT(pieces); i++) {
        pieces[i] = touched(PIECE);
        run = i && pieces[i] == pieces[i - 1] + PIECE ? run + PIECE : PIECE;
        if (run >= STACK_BYTES && pieces[i] == page_of(pieces[i]))
            stack = pieces[i] + PIECE - STACK_BYTES;
    }
    assert_non_null(stack);
    for (int i = 0; i < COUNT(pieces); i++)
        if ((uintptr_t)pieces[i] - (uintptr_t)stack >= STACK_BYTES) free(pieces[i]);
    pthread_t thread = start_thread(run_on, stack);
    while (!is_on_small_stack) usleep(100);
    merged_cache();
    assert_in_range(statistics().pinned_stack_bytes, PAGE, 4 * PAGE);
    assert_false(is_merged(stack, STACK_BYTES));
    may_leave = true;
    join(thread);
}

static struct cache assert_all_pinned_for_io(void) {
    struct cache cache = cache_thin(cache_new(FEW_ENTRIES));
    assert_int_equal(tenure_compact(), 0);
    assert_int_equal(all_mappings().merged_bytes, 0);
    assert_in_range(statistics().pinned_io_bytes, FEW_MERGED_BYTES, LONG_MAX);
    return cache;
}

static void kernel_aio_pins_everything_while_it_lasts(void) {
    unsigned long context = 0;
    skip_unless(syscall(SYS_io_setup, 1, &context) == 0);
    struct cache cache = assert_all_pinned_for_io();
    assert_int_equal(syscall(SYS_io_destroy, context), 0);
    compact_and_expect_merges();
    assert_int_equal(statistics().pinned_io_bytes, 0);
    cache_check(cache);
}

static int new_ring(void) {
    int ring = (int)syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){0});
    skip_unless(ring >= 0);
    return ring;
}

static void io_uring_pins_everything(void) {
    int ring = new_ring();
    assert_true(mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, ring, 0) != MAP_FAILED);
    assert_int_equal(close(ring), 0); /* as a program may, once it has registered the descriptor */
    assert_all_pinned_for_io();
}

static void a_ring_that_is_not_mapped_pins_everything(void) {
    struct iovec buffer = {new_block(), BLOCK};
    skip_unless(syscall(SYS_io_uring_register, new_ring(), IORING_REGISTER_BUFFERS, &buffer, 1) ==
                0);
    assert_all_pinned_for_io();
}

static void an_unknown_device_pins_everything(void) {
    skip_unless(open("/dev/fuse", O_RDWR) >= 0);
    assert_all_pinned_for_io();
}

static void *do_nothing(void *unused) { return unused; }

/* Leaves so many to go before half of the limit, which it returns. */
static long use_up_mappings(long room, struct iovec *region) {
    enum { MOST_TO_MAKE = 1 << 20 };
    char text[32] = "";
    MUST(read(open("/proc/sys/vm/max_map_count", O_RDONLY), text, sizeof text - 1) > 0);
    long half = atol(text) / 2;
    skip_unless(half <= MOST_TO_MAKE);
    long pages = half - room - all_mappings().count;
    char *start = map_anonymous(pages * PAGE, MAP_PRIVATE | MAP_NORESERVE);
    for (long page = 0; page < pages; page += 2) MUST(forbid(start + page * PAGE) == 0);
    *region = (struct iovec){start, pages * PAGE};
    return half;
}

static void few_mappings_make_for_longer_runs(void) {
    struct cache cache = cache_thin(cache_new(FEW_ENTRIES));
    long half = use_up_mappings(100, &(struct iovec){0});
    compact_and_expect_merges();
    assert_in_range(all_mappings().count, 0, half);
    cache_check(cache);
    join(start_thread(do_nothing, NULL));
}

static void stops_at_half_of_the_mapping_limit(void) {
    struct cache cache = cache_thin(cache_new(FEW_ENTRIES));
    struct iovec region;
    use_up_mappings(-100, &region);
    for (int round = 0; round < 2; round++) {
        assert_int_equal(tenure_compact(), 0);
        assert_int_equal(all_mappings().merged_bytes, 0);
        assert_in_range(statistics().pinned_limit_bytes, FEW_MERGED_BYTES, 3 * FEW_MERGED_BYTES);
    }
    cache_check(cache);
    assert_int_equal(munmap(region.iov_base, region.iov_len), 0);
    compact_and_expect_merges();
    assert_int_equal(statistics().pinned_limit_bytes, 0);
}

/* An idle round looks only at what has changed, and must not forget the rest. */
static void a_later_round_adds_to_what_is_pinned(void) {
    enum { FIRST = 12 * FEW_ENTRIES, SECOND = 4 * FEW_ENTRIES };
    struct cache first = cache_new(FIRST), second = cache_new(SECOND);
    use_up_mappings(-100, &(struct iovec){0});
    cache_thin(first);
    assert_int_equal(tenure_compact(), 0);
    uint64_t pinned = statistics().pinned_limit_bytes;
    assert_in_range(pinned, 12 * FEW_MERGED_BYTES, LONG_MAX);
    cache_thin(second);
    for (uint64_t now; (now = statistics().pinned_limit_bytes) < pinned + pinned / 4; usleep(50000))
        assert_in_range(now, pinned - pinned / 8, LONG_MAX);
}

static void assert_fails_cleanly(struct cache cache) {
    assert_fails(tenure_compact(), -1, EAGAIN);
    struct tenure_statistics now = statistics();
    assert_int_equal(
        now.merged_bytes + now.merged_into_bytes + now.pinned_io_bytes + now.pinned_limit_bytes, 0);
    cache_rewrite(cache);
    cache_check(cache);
}

static void assert_waits_for(int resource) {
    struct cache cache = cache_thin(cache_new(FEW_ENTRIES));
    struct rlimit usual;
    assert_int_equal(getrlimit(resource, &usual), 0);
    assert_int_equal(setrlimit(resource, &(struct rlimit){0, usual.rlim_max}), 0);
    int result = tenure_compact(), error = errno;
    struct tenure_statistics now = statistics();
    assert_int_equal(setrlimit(resource, &usual), 0);
    assert_true(result == -1 && error == EAGAIN);
    assert_int_equal(now.merged_bytes + now.pinned_io_bytes + now.pinned_limit_bytes, 0);
    compact_and_expect_merges();
    cache_check(cache);
}

static void a_file_size_limit_raises_no_signal(void) { assert_waits_for(RLIMIT_FSIZE); }
static void running_out_of_descriptors_is_a_failure(void) { assert_waits_for(RLIMIT_NOFILE); }

/* Fails every thread's calls of one kind, if the masked argument has this value. */
static void refuse(int call, int argument, uint32_t mask, uint32_t value) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 4),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
                 offsetof(struct seccomp_data, args) + argument * sizeof(uint64_t)),
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, mask),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOMEM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    skip_unless(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
                        &(struct sock_fprog){COUNT(rules), rules}) == 0);
}

static void survives_a_refused_file(void) {
    refuse(SYS_memfd_create, 0, 0, 0);
    assert_fails_cleanly(cache_thin(cache_new(FEW_ENTRIES)));
}

static void survives_a_refused_write(void) {
    refuse(SYS_write, 2, PAGE - 1, 0);
    assert_fails_cleanly(cache_thin(cache_new(FEW_ENTRIES)));
}

static void survives_a_refused_mapping(void) {
    refuse(SYS_mremap, 0, 0, 0);
    assert_fails_cleanly(cache_thin(cache_new(FEW_ENTRIES)));
}

static void survives_pages_that_cannot_come_apart(void) {
    struct cache cache = merged_cache();
    refuse(SYS_mmap, 3, UINT32_MAX, MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS);
    FOR_EACH_ENTRY(entry, cache) entry_evict(entry);
    assert_int_equal(tenure_compact(), 0);
    for (size_t size = 64; size <= 4 * MB; size *= 4)
        for (size_t total = 0; total < 2 * MB; total += size)
            assert_true(is_all(calloc(1, size), 0, size));
}

/* Before Linux 6.11, mappings can only be listed. */
static void finds_protected_pages_on_an_older_kernel(void) {
    refuse(SYS_ioctl, 0, 0, 0);
    assert_pins(protect_unseen);
}

static void finds_io_uring_on_an_older_kernel(void) {
    refuse(SYS_ioctl, 0, 0, 0);
    io_uring_pins_everything();
}

static const struct scenario scenarios[] = {
    IN_THREE_MODES(large_blocks_are_pinned),
    IN_THREE_MODES(locked_pages_are_pinned),
    SCENARIO(guard_pages_are_pinned, COMPACT),
    IN_RUNS(guard_pages_are_pinned, COMPACT),
    IN_RUNS(locked_pages_are_pinned, COMPACT),
    IN_THREE_MODES(pages_protected_by_a_raw_call_are_pinned),
    SCENARIO(advised_pages_are_pinned, COMPACT),
    SCENARIO(stacks_are_pinned, COMPACT),
    SCENARIO(kernel_aio_pins_everything_while_it_lasts, COMPACT),
    SCENARIO(io_uring_pins_everything, COMPACT),
    SCENARIO(a_ring_that_is_not_mapped_pins_everything, COMPACT),
    SCENARIO(an_unknown_device_pins_everything, COMPACT),
    SCENARIO(few_mappings_make_for_longer_runs, COMPACT),
    SCENARIO(a_later_round_adds_to_what_is_pinned, COMPACT),
    SCENARIO(stops_at_half_of_the_mapping_limit, COMPACT),
    IN_THREE_MODES(a_file_size_limit_raises_no_signal),
    SCENARIO(running_out_of_descriptors_is_a_failure, COMPACT),
    IN_THREE_MODES(survives_a_refused_file),
    SCENARIO(survives_a_refused_write, COMPACT),
    IN_THREE_MODES_AND_RUNS(survives_a_refused_mapping),
    IN_THREE_MODES_AND_RUNS(survives_pages_that_cannot_come_apart),
    SCENARIO(finds_protected_pages_on_an_older_kernel, COMPACT),
    SCENARIO(finds_io_uring_on_an_older_kernel, COMPACT),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}
