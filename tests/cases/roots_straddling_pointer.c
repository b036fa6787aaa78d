/* Memory is scanned by pages, and a pointer in a packed structure may lie across two of them. */
#include "case.h"

enum { SIZE = 2 * MB, ADDRESS_BYTES = 6 };

/* Each place has another number of its bytes on the lower page. */
static char *place(char *memory, long index) { return memory + 2 * index * PAGE - index; }

NOINLINE static void plant(char *memory) {
    for (int i = 1; i < ADDRESS_BYTES; i++)
        memcpy(place(memory, i), &(void *){new_block()}, sizeof(void *));
}

static void store_into(char *memory, const char *root) {
    memset(memory, 0, SIZE);
    for (int i = 0; i < 3; i++) collect(0);
    plant(memory);
    scrub();
    for (int generation = 0; generation <= OLDEST; generation++) collect(generation);
    for (int i = 1; i < ADDRESS_BYTES; i++) {
        void *block;
        memcpy(&block, place(memory, i), sizeof block);
        retire_block(block, root);
    }
}

int main(void) {
    store_into(aligned_alloc(PAGE, SIZE), "a pointer across two pages of a large block");
    store_into(map_anonymous(SIZE, MAP_PRIVATE), "a pointer across two pages of a mapping");
}
