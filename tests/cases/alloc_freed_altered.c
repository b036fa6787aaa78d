/* Where glibc would unmap a block, whatever the program did to its pages ends when it is freed,
 * also by a call that no wrapper sees. */
#include "case.h"
#include <sys/syscall.h>

static void raw_advice(char *block, size_t size, int advice) {
    MUST(syscall(SYS_madvise, block, size, advice) == 0);
}

static void not_inherited(char *block, size_t size) { raw_advice(block, size, MADV_DONTFORK); }
static void wiped(char *block, size_t size) { raw_advice(block, size, MADV_WIPEONFORK); }
static void made_huge(char *block, size_t size) { (void)madvise(block, size, MADV_HUGEPAGE); }
static void read_only(char *block, size_t size) { MUST(mprotect(block, size, PROT_READ) == 0); }

static void keyed(char *block, size_t size) {
    MUST(syscall(SYS_pkey_mprotect, block, size, PROT_READ, -1) == 0);
}

static void replaced_by_file(char *block, size_t size) {
    int file = memfd_create("contents", 0);
    MUST(write(file, block, size / 2) == (ssize_t)size / 2);
    MUST(mmap(block, size / 2, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) == block);
}

typedef void alteration(char *block, size_t size);
enum ending { FREED, GROWN, SHRUNK, ENDINGS };

static void check_later_block(size_t size) {
    long before = rss_mb();
    char *later = calloc(1, size);
    for (size_t at = 0; at < size; at += 2 * MB) {
        REQUIRE(!later[at], "calloc gave a byte that is not zero");
        later[at] = 7;
    }
    REQUIRE(rss_mb() - before < 16, "touching a few pages took %ld MB", rss_mb() - before);
    pid_t child = fork();
    if (!child) _exit(later[0] != 7 || later[size / 2 / (2 * MB) * (2 * MB)] != 7);
    REQUIRE(reap(child) == 0, "a child did not inherit a later block");
}

static void alter_and_free(alteration *alter, size_t size, enum ending ending) {
    char *block = valloc(size);
    MUST(block);
    memset(block, 1, size < 4 * MB ? size : 4 * MB);
    alter(block, size);
    if (ending != FREED) MUST((block = realloc(block, ending == GROWN ? 2 * size : size / 4)));
    if (ending != SHRUNK) free(block);
    check_later_block(ending == SHRUNK ? size / 2 : size);
}

/* glibc maps a block only if it is bigger than every mapping that was freed. */
static void just_above_a_resized_block(void) {
    void *volatile block = malloc(2 * MB), *volatile in_the_way = malloc(2 * MB);
    free(realloc(block, 2 * MB + 8 * KB));
    alter_and_free(keyed, 2 * MB + 256 * KB, FREED);
    free(in_the_way);
}

static void small_but_widely_aligned(void) {
    char *block = aligned_alloc(64 * KB, 64 * KB);
    MUST(mprotect(block, PAGE, PROT_NONE) == 0);
    free(block);
}

static void in_child(void (*function)(void), const char *name) {
    pid_t child = fork();
    if (!child) function(), _exit(0);
    REQUIRE(reap(child) == 0, "%s", name);
}

int main(void) {
    in_child(just_above_a_resized_block, "after realloc");
    in_child(small_but_widely_aligned, "aligned");
    alteration *const alterations[] = {not_inherited, wiped, made_huge,
                                       read_only,     keyed, replaced_by_file};
    enum { RESIZABLE = 3 }; /* glibc cannot resize a mapping that has been cut up. */
    for (int i = 0; i < COUNT(alterations) * ENDINGS * 2; i++) {
        int kind = i / 2 / ENDINGS, ending = i / 2 % ENDINGS;
        if (kind >= RESIZABLE && ending != FREED) continue;
        pid_t child = fork();
        if (!child) alter_and_free(alterations[kind], i % 2 ? 64 * MB : MB, ending), _exit(0);
        REQUIRE(reap(child) == 0, "alteration %d, ending %d, %d MB", kind, ending, i % 2 ? 64 : 1);
    }
}
