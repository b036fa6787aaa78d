/* A page keeps its blocks alive whatever its protection, and has that protection afterwards. */
#include "case.h"
#include <sys/syscall.h>

enum { PLACES = 7 };

static void **pages[PLACES];
static int count;

NOINLINE static void plant(void *page, int protection) {
    pages[count++] = page;
    *(void **)page = new_block();
    MUST(mprotect(page, PAGE, protection) == 0);
}

static bool is_readable(const void *page) {
    int ends[2];
    MUST(pipe(ends) == 0);
    return write(ends[1], page, 1) == 1;
}

int main(void) {
    plant(map_anonymous(PAGE, MAP_PRIVATE), PROT_NONE);
    plant(map_anonymous(PAGE, MAP_SHARED), PROT_NONE);
    plant(map_new_file(PAGE, MAP_SHARED), PROT_NONE);
    plant(aligned_alloc(PAGE, PAGE), PROT_NONE);
    int closed = count;
    plant(map_new_file(PAGE, MAP_SHARED), PROT_READ);
    plant(map_new_file(PAGE, MAP_PRIVATE), PROT_READ | PROT_EXEC);
    int secret = (int)syscall(SYS_memfd_secret, 0);
    if (secret >= 0 && ftruncate(secret, PAGE) == 0) {
        void *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, secret, 0);
        if (page != MAP_FAILED) plant(page, PROT_NONE);
    }
    /* Runtimes reserve much and touch none of it. */
    MUST(mmap(NULL, 4096 * MB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
    collect_each_generation();
    for (int i = 0; i < count; i++) {
        REQUIRE(i >= closed || !is_readable(pages[i]), "page %d was left readable", i);
        MUST(mprotect(pages[i], PAGE, PROT_READ | PROT_WRITE) == 0);
        retire_block(*pages[i], "a protected page");
    }
}
