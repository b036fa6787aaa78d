/* Write tracking spares a young collection the old pages that were not written. Without it every
 * result is still right, so these tests read how much was scanned from the log. */
#include <dlfcn.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "support/scenario.h"

enum { OLD_BYTES = 32 * MB, PIECE = 2 * KB, PIECES = OLD_BYTES / PIECE };

/* Stacks, data segments and other small mappings are scanned every time. */
enum { ALWAYS_SCANNED = OLD_BYTES / 8 };

static char *pieces[PIECES];

static int new_userfaultfd(uint64_t features) {
    int fd = (int)syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY);
    skip_unless(ioctl(fd, UFFDIO_API, &(struct uffdio_api){UFFD_API, features, 0}) == 0);
    return fd;
}

/* Asynchronous protection came in the same release as the request that reads it back. A child asks,
 * because the library stops tracking in a process that makes a userfaultfd of its own. */
static bool kernel_tracks_writes(void) {
    enum { WP_UNPOPULATED = 1 << 13, WP_ASYNC = 1 << 15 };
    pid_t child = fork();
    MUST(child >= 0);
    if (child != 0) return reap_within(child, 60) != W_EXITCODE(EXIT_SKIPPED, 0);
    new_userfaultfd(WP_UNPOPULATED | WP_ASYNC);
    skip_unless(access("/proc/self/pagemap", R_OK) == 0);
    _exit(0);
}

static long scanned_by_young_collection(void) {
    assert_int_equal(tenure_collect(0), 0);
    FILE *log = fopen("log", "r");
    assert_non_null(log);
    char line[256] = "";
    while (fgets(line, sizeof line, log)) continue;
    fclose(log);
    const char *field = strstr(line, " scanned=");
    assert_true(field && strstr(line, " generation=0 "));
    return atol(field + strlen(" scanned="));
}

/* One collection starts to track a mapping, and the next protects its pages. */
static long scanned_once_settled(void) {
    for (int i = 0; i < 2; i++) assert_int_equal(tenure_collect(0), 0);
    return scanned_by_young_collection();
}

/* Cuts the memory into pieces, or without any makes each piece a block. */
static void make_old_pieces(char *memory) {
    for (long i = 0; i < PIECES; i++) pieces[i] = memory ? memory + i * PIECE : malloc(PIECE);
    for (int i = 0; i < PIECES; i++) memset(pieces[i], 0xEE, PIECE);
    for (int i = 0; i < OLDEST; i++) assert_int_equal(tenure_collect(OLDEST), 0);
}

static void assert_only_written_pages_are_scanned(void) {
    skip_unless(kernel_tracks_writes());
    assert_in_range(scanned_once_settled(), 0, ALWAYS_SCANNED);
    for (int i = 0; i < PIECES / 4; i++) memset(pieces[i], 0xDD, PIECE);
    assert_in_range(scanned_by_young_collection(), OLD_BYTES / 4, OLD_BYTES / 2);
    assert_in_range(scanned_by_young_collection(), 0, ALWAYS_SCANNED);
}

static void small_blocks_are_tracked(void) {
    make_old_pieces(NULL);
    assert_only_written_pages_are_scanned();
}

static void a_large_block_is_tracked(void) {
    make_old_pieces(malloc(OLD_BYTES));
    assert_only_written_pages_are_scanned();
}

static void static_data_is_tracked(void) {
    static char memory[OLD_BYTES];
    make_old_pieces(memory);
    assert_only_written_pages_are_scanned();
}

/* mremap takes only a range that the kernel holds as one mapping. */
static void a_mapping_that_grew_can_be_remapped(void) {
    char *memory = map_anonymous(2L * OLD_BYTES, MAP_PRIVATE);
    MUST(mprotect(memory + OLD_BYTES, OLD_BYTES, PROT_NONE) == 0);
    make_old_pieces(memory);
    scanned_once_settled();
    MUST(mprotect(memory + OLD_BYTES, OLD_BYTES, PROT_READ | PROT_WRITE) == 0);
    assert_ptr_not_equal(mremap(memory, 2L * OLD_BYTES, 4L * OLD_BYTES, MREMAP_MAYMOVE),
                         MAP_FAILED);
}

static void tracking_resumes_in_a_child(void) {
    small_blocks_are_tracked();
    pid_t child = fork();
    if (child != 0) assert_int_equal(reap_within(child, 60), 0);
    assert_only_written_pages_are_scanned();
}

static void tracking_resumes_after_descriptors_are_closed(void) {
    small_blocks_are_tracked();
    closefrom(STDERR_FILENO + 1);
    assert_only_written_pages_are_scanned();
}

/* The C library's own function, so that Tenure hears nothing of the call. */
#define UNHEARD(name) ((__typeof__(name) *)dlsym(dlopen("libc.so.6", RTLD_NOW), #name))

/* A range can belong to only one. */
static void register_pieces(__typeof__(syscall) *create, __typeof__(ioctl) *control) {
    int fd = (int)create(SYS_userfaultfd, UFFD_USER_MODE_ONLY);
    skip_unless(control(fd, UFFDIO_API, &(struct uffdio_api){UFFD_API, 0, 0}) == 0);
    struct uffdio_register request = {
        {(uintptr_t)pieces[0], OLD_BYTES}, UFFDIO_REGISTER_MODE_MISSING, 0};
    assert_int_equal(control(fd, UFFDIO_REGISTER, &request), 0);
    assert_in_range(scanned_once_settled(), OLD_BYTES, 2 * OLD_BYTES);
}

static void a_mapping_is_free_for_any_userfaultfd(void) {
    make_old_pieces(map_anonymous(OLD_BYTES, MAP_PRIVATE));
    scanned_once_settled();
    register_pieces(UNHEARD(syscall), UNHEARD(ioctl));
}

static void track_aligned_block(void) {
    make_old_pieces(aligned_alloc(PAGE, OLD_BYTES));
    assert_only_written_pages_are_scanned();
}

static void making_a_userfaultfd_frees_the_heap(void) {
    track_aligned_block();
    register_pieces(syscall, UNHEARD(ioctl));
}

/* As for one from /dev/userfaultfd. */
static void setting_up_a_userfaultfd_frees_the_heap(void) {
    track_aligned_block();
    register_pieces(UNHEARD(syscall), ioctl);
}

static void all_is_scanned_without_tracking(void) {
    make_old_pieces(NULL);
    assert_in_range(scanned_once_settled(), OLD_BYTES, 2 * OLD_BYTES);
}

#define LOGGED COLLECT ":log=log"

static const struct scenario scenarios[] = {
    SCENARIO(small_blocks_are_tracked, LOGGED),
    SCENARIO(a_large_block_is_tracked, LOGGED),
    SCENARIO(static_data_is_tracked, LOGGED),
    SCENARIO(a_mapping_that_grew_can_be_remapped, LOGGED),
    SCENARIO(tracking_resumes_in_a_child, LOGGED),
    SCENARIO(tracking_resumes_after_descriptors_are_closed, LOGGED),
    SCENARIO(a_mapping_is_free_for_any_userfaultfd, LOGGED),
    SCENARIO(making_a_userfaultfd_frees_the_heap, LOGGED),
    SCENARIO(setting_up_a_userfaultfd_frees_the_heap, LOGGED),
    SCENARIO(all_is_scanned_without_tracking, LOGGED ":write_tracking=0"),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}
