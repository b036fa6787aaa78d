/* Every way in which a call for objects, handles or finalizers fails. */
#include "objects.h"

static void ignore(void *object) { (void)object; }

static void other_modes_refuse(void) {
    void *block = new_block();
    assert_fails(tenure_layout_new(8, NULL, 0), NULL, ENOTSUP);
    assert_fails(tenure_new(NULL), NULL, ENOTSUP);
    assert_fails(tenure_handle_new(block, TENURE_STRONG), NULL, ENOTSUP);
    assert_fails(tenure_handle_get(NULL), NULL, ENOTSUP);
    assert_fails(tenure_set_finalizer(block, ignore), -1, ENOTSUP);
    assert_fails((tenure_wait_for_finalizers(), 0), 0, ENOTSUP);
    assert_fails(tenure_compact(), -1, ENOTSUP);
    tenure_handle_free(NULL);
    free(block);
}

static void bad_layouts_are_refused(void) {
    static const struct {
        size_t size, offset, count;
    } bad[] = {{0, 0, 0}, {SIZE_MAX, 0, 0},      {16, 4, 1},       {16, 16, 1}, {15, 8, 1},
               {7, 0, 1}, {16, SIZE_MAX - 7, 1}, {16, 0, SIZE_MAX}};
    for (int i = 0; i < COUNT(bad); i++)
        assert_fails(tenure_layout_new(bad[i].size, &bad[i].offset, bad[i].count), NULL, EINVAL);
    assert_fails(tenure_layout_new(16, NULL, 1), NULL, EINVAL);
}

static void only_a_layout_makes_objects(void) {
    assert_fails(tenure_new(NULL), NULL, EINVAL);
    char *layout = (char *)new_layout(16, 2);
    void *others[] = {NULL, new_block(), layout + 1, layout + 8, layout - 8, layout + MB};
    for (int i = 0; i < COUNT(others); i++) assert_fails(tenure_new(others[i]), NULL, EINVAL);
    assert_fails(tenure_new(new_layout(PTRDIFF_MAX, 0)), NULL, ENOMEM);
}

static void only_a_live_block_is_a_target(void) {
    char local, *block = new_block(), *large = touched(LARGE);
    void *others[] = {&local, new_block(), touched(LARGE)};
    free(others[1]);
    free(others[2]);
    for (int i = 0; i < COUNT(others); i++) {
        for (enum tenure_handle_kind kind = TENURE_STRONG; kind <= TENURE_WEAK; kind++)
            assert_fails(tenure_handle_new(others[i], kind), NULL, EINVAL);
        assert_fails(tenure_set_finalizer(others[i], NULL), -1, EINVAL);
        assert_fails(tenure_set_finalizer(others[i], ignore), -1, EINVAL);
    }
    assert_fails(tenure_handle_new(block, TENURE_WEAK + 1), NULL, EINVAL);
    assert_fails(tenure_handle_get(NULL), NULL, EINVAL);
    assert_fails(tenure_set_finalizer(NULL, ignore), -1, EINVAL);
    assert_fails(tenure_set_finalizer(block + 16, ignore), -1, EINVAL);
    assert_fails(tenure_set_finalizer(large + PAGE, ignore), -1, EINVAL);
}

static void freeing_a_handle_twice_aborts(void) {
    tenure_handle *handle = new_handle(new_block(), TENURE_WEAK);
    tenure_handle_free(handle);
    tenure_handle_free(handle);
}

static void freeing_no_handle_aborts(void) { tenure_handle_free(new_block()); }

static void check_aborted(const struct outcome *outcome) {
    assert_true(WIFSIGNALED(outcome->status) && WTERMSIG(outcome->status) == SIGABRT);
    assert_matches(outcome->errors,
                   "tenure: tenure_handle_free\\(0x[0-9a-f]+\\): not a handle in use\n");
}

static void allow_only(long more_bytes) {
    struct rlimit limit = {status_number("VmSize:") * KB + more_bytes, RLIM_INFINITY};
    MUST(setrlimit(RLIMIT_AS, &limit) == 0);
}

static void a_finalizer_needs_a_thread(void) {
    void *block = new_block();
    allow_only(0);
    assert_fails(tenure_set_finalizer(block, ignore), -1, EAGAIN);
    allow_only(64 * MB);
    assert_int_equal(tenure_set_finalizer(block, ignore), 0);
}

enum { ROOM = 32 * MB, MOST = ROOM / 16 };

static struct cell **volatile cells;

NOINLINE static long exhaust(void) {
    tenure_layout *layout = new_layout(sizeof(struct cell), 2);
    cells = new_array(MOST);
    allow_only(ROOM);
    long count = 0;
    for (errno = 0; (cells[count] = tenure_new(layout)); count++) cells[count]->number = count;
    assert_int_equal(errno, ENOMEM);
    assert_true(count > ROOM / 128);
    return count;
}

/* Each call has a little room mapped ahead, and so is made until it fails. */
static void exhaustion_fails_cleanly_and_passes(void) {
    assert_int_equal(tenure_set_finalizer(new_block(), ignore), 0);
    long count = exhaust(), watched = 0;
    while (tenure_set_finalizer(cells[watched], ignore) == 0) watched++;
    assert_int_equal(errno, ENOMEM);
    assert_fails(tenure_handle_new(cells[watched], TENURE_WEAK), NULL, ENOMEM);
    while (tenure_handle_new(cells[0], TENURE_STRONG)) continue;
    assert_int_equal(errno, ENOMEM);
    while (tenure_layout_new(8, NULL, 0)) continue;
    assert_int_equal(errno, ENOMEM);

    compact(); /* There is nowhere to move to. */
    for (long i = 0; i < count; i++) assert_int_equal(cells[i]->number, i);
    memset(cells + watched + 1, 0, (count - watched) * sizeof(void *));
    scrub();
    assert_non_null(tenure_handle_new(cells[watched], TENURE_WEAK));
    assert_non_null(tenure_new(tenure_layout_new(8, NULL, 0)));
}

static const struct scenario scenarios[] = {
    SCENARIO(other_modes_refuse, MANUAL),
    SCENARIO(other_modes_refuse, "mode=audit:summary=0"),
    SCENARIO(bad_layouts_are_refused, COLLECT),
    SCENARIO(only_a_layout_makes_objects, COLLECT),
    SCENARIO(only_a_live_block_is_a_target, COLLECT),
    SCENARIO(freeing_a_handle_twice_aborts, COLLECT, .check = check_aborted),
    SCENARIO(freeing_no_handle_aborts, COLLECT, .check = check_aborted),
    SCENARIO(a_finalizer_needs_a_thread, COLLECT ":inspect=0"),
    SCENARIO(exhaustion_fails_cleanly_and_passes, COLLECT),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}
