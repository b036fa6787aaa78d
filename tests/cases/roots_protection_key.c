/* The thread that collects may be denied a page's protection key, and is so afterwards too. */
#include "case.h"

NOINLINE static void plant(void **page) { *page = new_block(); }

int main(void) {
    void **page = map_anonymous(PAGE, MAP_PRIVATE);
    int key = pkey_alloc(0, 0);
    skip_unless(key >= 0);
    MUST(pkey_mprotect(page, PAGE, PROT_READ | PROT_WRITE, key) == 0);
    plant(page);
    MUST(pkey_set(key, PKEY_DISABLE_ACCESS) == 0);
    collect_each_generation();
    MUST(pkey_get(key) == PKEY_DISABLE_ACCESS && pkey_set(key, 0) == 0);
    retire_block(*page, "a page with a protection key");
}
