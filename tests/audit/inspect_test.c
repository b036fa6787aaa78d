/* Snapshots of a running process, and their ledger. Each process asks itself. */
#include "report.h"

enum { BLOCKS = 200000, SIZE = 200 };

static void *volatile blocks[BLOCKS];

static void fragment(void) {
    for (int i = 0; i < BLOCKS; i++) blocks[i] = memset(malloc(SIZE), 1, SIZE);
    for (int i = 0; i < BLOCKS; i++) {
        if (i % 10 == 0) continue;
        free(blocks[i]);
        blocks[i] = NULL;
    }
}

static void the_ledger_adds_up(void) {
    fragment();
    long kernel = status_number("VmRSS:") * KB;
    report_inspect_self();
    const struct snapshot_ledger *ledger = LEDGER;
    assert_int_equal(PROCESS->cause, CAUSE_INSPECT);
    assert_int_equal(PROCESS->thread_count, 1);
    assert_int_equal(ledger->resident, ledger->live + ledger->leaked + ledger->rounding +
                                           ledger->pinned + ledger->releasable + ledger->metadata +
                                           ledger->not_heap);
    assert_in_range(ledger->resident - ledger->swapped, kernel - 2 * MB, kernel + 2 * MB);
    assert_in_range(ledger->not_heap, sizeof blocks, 16 * MB);
    assert_in_range(ledger->pinned, BLOCKS * 9 / 10 * SIZE, BLOCKS * 208);
    assert_in_range(TOTALS->kinds[LEAK_REACHABLE].blocks, BLOCKS / 10, BLOCKS / 10 + 20);
}

static void survivors_are_blamed(void) {
    fragment();
    report_inspect_self();
    const struct snapshot_site *site = report_site(LEAK_REACHABLE, BLOCKS / 10 * SIZE);
    assert_in_range(site->pinned_bytes, LEDGER->pinned - 100 * KB, LEDGER->pinned);
    assert_int_equal(site->rounding_bytes, BLOCKS / 10 * (208 - SIZE));
    assert_in_range(site->generation_bytes[0], BLOCKS * SIZE / 170, BLOCKS * SIZE / 150);
    assert_in_range(site->generation_bytes[2], BLOCKS * SIZE / 21, BLOCKS * SIZE / 19);
}

static void holes_in_the_large_heap(void) {
    for (int i = 0; i < 5; i++) blocks[i] = malloc(8 * MB);
    free(blocks[1]);
    free(blocks[3]);
    report_inspect_self();
    const struct snapshot_large_heap *large = REPORTED(large_heap, SECTION_LARGE_HEAP);
    assert_in_range(large->holes.bytes, 16 * MB, 20 * MB);
    assert_in_range(large->largest_free_bytes, 8 * MB, 10 * MB);
    assert_in_range(LEDGER->untouched, 16 * MB, 25 * MB);
}

static void a_child_listens_for_itself(void) {
    pid_t child = fork();
    report_inspect_self();
    assert_int_equal(PROCESS->pid, getpid());
    if (child == 0) _exit(0);
    MUST(reap(child) == 0);
}

static void listens_after_all_descriptors_are_closed(void) {
    report_inspect_self();
    closefrom(STDERR_FILENO + 1);
    report_inspect_self();
}

static void a_bad_request_is_refused(void) {
    assert_matches(report_ask_self(REQUEST_TALLY + 1),
                   REQUEST_ERROR_PREFIX "it does not know this request\n");
    report_inspect_self();
}

static void nothing_listens(void) { assert_false(is_listening()); }

static void *outlive_main(void *unused) {
    usleep(50000);
    report_inspect_self();
    return unused;
}

static void answers_once_the_main_thread_has_exited(void) {
    start_thread(outlive_main, NULL);
    pthread_exit(NULL);
}

#define LISTENING(function) \
    SCENARIO(function, "inspect=1"), SCENARIO(function, COLLECT), SCENARIO(function, QUIET_AUDIT)
#define QUIET_AUDIT "mode=audit:summary=0:snapshot=/dev/null"

static const struct scenario scenarios[] = {
    LISTENING(the_ledger_adds_up),
    LISTENING(holes_in_the_large_heap),
    LISTENING(a_child_listens_for_itself),
    LISTENING(answers_once_the_main_thread_has_exited),
    SCENARIO(survivors_are_blamed, QUIET_AUDIT),
    SCENARIO(listens_after_all_descriptors_are_closed, QUIET_AUDIT),
    SCENARIO(a_bad_request_is_refused, QUIET_AUDIT),
    SCENARIO(nothing_listens, MANUAL),
    SCENARIO(nothing_listens, COLLECT ":inspect=0"),
    SCENARIO(nothing_listens, "mode=audit:only_pid=1"),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}
