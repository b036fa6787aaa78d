#include "os/thread_block.h"

#include <link.h>

#include "os/process.h"

/* Every release has the fields that we look for within this much. */
enum { SEARCHED_BYTES = 2048, LONGEST_BYTES = 4096 };
/* The words at a thread pointer: itself, the table of dynamic TLS, and itself again. Static TLS
 * lies below. */
enum { TABLE_WORD = 1, SELF_WORD = 2, HEADER_BYTES = 704 };

static size_t id_index, storage_bytes;

static int measure_storage(struct dl_phdr_info *object, UNUSED size_t size, UNUSED void *unused) {
    size_t depth = (uintptr_t)__builtin_thread_pointer() - (uintptr_t)object->dlpi_tls_data;
    /* Anything far away was allocated separately. */
    if (depth < GIB) storage_bytes = max_size(storage_bytes, depth);
    return 0;
}

void os_thread_blocks_prepare(void) {
    const int *fields = __builtin_thread_pointer();
    int id = os_thread_id();
    id_index = HEADER_BYTES / sizeof id;
    while (id_index < SEARCHED_BYTES / sizeof id && fields[id_index] != id) id_index++;
    dl_iterate_phdr(measure_storage, NULL);
}

bool os_thread_storage_holds(uintptr_t thread_pointer, uintptr_t address) {
    return address + storage_bytes - thread_pointer < storage_bytes + LONGEST_BYTES;
}

bool os_thread_block_is_at(uintptr_t address) {
    const uintptr_t *words = (const uintptr_t *)address;
    return words[0] == address && words[SELF_WORD] == address;
}

struct os_thread_block os_thread_block_read(uintptr_t address) {
    const uintptr_t *words = (const uintptr_t *)address;
    struct os_thread_block block = {.storage_table = words[TABLE_WORD],
                                    .can_be_joined = ((const int *)address)[id_index] >= 0};
    for (size_t at = HEADER_BYTES / sizeof *words; at < SEARCHED_BYTES / sizeof *words; at++) {
        /* A detached thread is its own joiner. The stack is given as a start and a size. */
        if (words[at] == address) block.can_be_joined = false;
        uintptr_t end = words[at] + words[at + 1];
        if (words[at] && words[at] < address && words[at + 1] < words[at] &&
            end - address - SEARCHED_BYTES < 2 * LONGEST_BYTES) {
            block.stack_start = words[at];
            block.stack_end = end;
        }
    }
    return block;
}
