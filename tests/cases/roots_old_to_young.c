/* A young collection finds a pointer that was stored in old memory of any kind, also where the
 * kernel's record of written pages is lost or reset. It goes on finding it, with no further write,
 * for as long as the block is younger than its holder. */
#include "case.h"

enum { SMALL = 2 * KB, LARGE = 200 * KB, BIG = 16 * MB };

static void *big_variable[BIG / sizeof(void *)];

NOINLINE static void plant(void **slot) { *slot = new_block(); }
NOINLINE static void check(void **slot, const char *root) { check_block(*slot, root); }

static void *plant_from_thread(void *slot) {
    plant(slot);
    return NULL;
}

static void **slot_in(void *memory, size_t size) { return (void **)((char *)memory + size - 64); }

static void *aged(void *memory, size_t size) {
    memset(memory, 0, size);
    for (int generation = 0; generation <= OLDEST; generation++) collect(generation);
    collect(0);
    return memory;
}

static void require_survival(void **slot, const char *root) {
    const int generations[] = {0, 0, 0, 1, 0, 1, OLDEST};
    for (int i = 0; i < COUNT(generations); i++) {
        scrub();
        collect(generations[i]);
        leak(64 * KB, BLOCK);
        check(slot, root);
    }
    free_for_verdict(*slot);
}

static void store_into(void *memory, size_t size, const char *root) {
    plant(slot_in(memory, size));
    require_survival(slot_in(memory, size), root);
}

static void store_into_plain_memory(void) {
    store_into(aged(touched(SMALL), SMALL), SMALL, "an old small block");
    store_into(aged(touched(LARGE), LARGE), LARGE, "an old large block");
    store_into(aged(touched(BIG), BIG), BIG, "an old big block");
    store_into(touched(LARGE), LARGE, "a large block that is old from birth");
    store_into(aged(big_variable, BIG), BIG, "a big variable");
    store_into(aged(map_anonymous(BIG, MAP_PRIVATE), BIG), BIG, "a big private mapping");
    store_into(aged(map_anonymous(BIG, MAP_SHARED), BIG), BIG, "a big shared mapping");

    void **slot = slot_in(aged(touched(SMALL), SMALL), SMALL);
    join(start_thread(plant_from_thread, slot));
    require_survival(slot, "an old block that another thread wrote");
}

static void store_after_remapping(void) {
    void *region = aged(map_anonymous(BIG, MAP_PRIVATE), BIG);
    MUST(madvise(region, BIG, MADV_DONTNEED) == 0);
    store_into(region, BIG, "a page that had been discarded");

    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    MUST(mmap(region, BIG, PROT_READ | PROT_WRITE, flags, -1, 0) == region);
    store_into(region, BIG, "a mapping that replaced another");
}

static void store_before_moving(void) {
    void *region = aged(map_anonymous(BIG, MAP_PRIVATE), BIG);
    void *target = aged(map_anonymous(BIG, MAP_PRIVATE), BIG);
    plant(slot_in(region, BIG));
    MUST(mremap(region, BIG, BIG, MREMAP_MAYMOVE | MREMAP_FIXED, target) == target);
    require_survival(slot_in(target, BIG), "a mapping that moved after the store");

    const size_t sizes[] = {SMALL, LARGE, BIG};
    for (int i = 0; i < COUNT(sizes); i++) {
        void *block = aged(touched(sizes[i]), sizes[i]);
        plant(slot_in(block, sizes[i]));
        block = realloc(block, 8 * sizes[i]);
        MUST(block);
        require_survival(slot_in(block, sizes[i]), "a block that grew after the store");
    }
}

int main(void) {
    store_into_plain_memory();
    store_after_remapping();
    store_before_moving();
}
