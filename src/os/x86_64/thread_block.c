#include "os/thread_block.h"

#include "os/symbols.h"

/* The words at a thread pointer: itself, the table of dynamic TLS, and itself again. Static TLS
 * lies below. Compiled code depends on these, so they cannot move. */
enum { TABLE_WORD = 1, SELF_WORD = 2 };

/* Ends a walk along a damaged list. */
enum { MAX_THREADS = 1 << 22 };

struct thread_link {
    const struct thread_link *next, *previous;
};

static size_t block_bytes = PAGE_BYTES, storage_bytes, link_offset;
/* Of the threads that have yet to be joined: on glibc's stacks, and on the program's. */
static const struct thread_link *unjoined_heads[2];
static bool is_understood;

static int measure_storage(struct dl_phdr_info *object, UNUSED size_t size, UNUSED void *unused) {
    size_t depth = (uintptr_t)__builtin_thread_pointer() - (uintptr_t)object->dlpi_tls_data;
    /* Anything far away was allocated separately. */
    if (depth < GIB) storage_bytes = max_size(storage_bytes, depth);
    return 0;
}

/* A field is described by its width in bits, a count and its offset. */
static bool find_link(const struct library *library, const char *name, size_t *offset) {
    const uint32_t *field = os_symbol_address(library, name);
    if (field) *offset = field[2];
    return field && field[0] == 8 * sizeof(struct thread_link);
}

static bool read_description(void) {
    struct library library = os_c_library();
    const uint32_t *size = os_symbol_address(&library, "_thread_db_sizeof_pthread");
    const char *const *globals = os_symbol_address(&library, "__nptl_rtld_global");
    size_t used, user;
    if (!size || !globals || !*globals ||
        !find_link(&library, "_thread_db_pthread_list", &link_offset) ||
        !find_link(&library, "_thread_db_rtld_global__dl_stack_used", &used) ||
        !find_link(&library, "_thread_db_rtld_global__dl_stack_user", &user))
        return false;
    block_bytes = *size;
    unjoined_heads[0] = (const void *)(*globals + used);
    unjoined_heads[1] = (const void *)(*globals + user);
    return link_offset + sizeof(struct thread_link) <= block_bytes;
}

void os_thread_blocks_prepare(void) {
    dl_iterate_phdr(measure_storage, NULL);
    /* The main thread is alone on the second list, unless threads have been given stacks. Either
     * way the list's first member must be a thread block. */
    is_understood = read_description() && unjoined_heads[1]->next->previous == unjoined_heads[1] &&
                    os_thread_block_is_at((uintptr_t)unjoined_heads[1]->next - link_offset);
}

bool os_thread_blocks_are_understood(void) { return is_understood; }

bool os_thread_storage_holds(uintptr_t thread_pointer, uintptr_t address) {
    return address + storage_bytes - thread_pointer < storage_bytes + block_bytes;
}

bool os_thread_block_is_at(uintptr_t address) {
    const uintptr_t *words = (const uintptr_t *)address;
    return words[0] == address && words[SELF_WORD] == address;
}

struct os_thread_block os_thread_block_read(uintptr_t address) {
    const uintptr_t *words = (const uintptr_t *)address;
    struct os_thread_block block = {.storage_table = words[TABLE_WORD]};
    /* The stack is given as a start and a size, and has this block at its top. */
    for (size_t at = SELF_WORD + 1; is_understood && at + 1 < block_bytes / sizeof *words; at++) {
        uintptr_t end = words[at] + words[at + 1];
        if (words[at] && words[at] < address && words[at + 1] < words[at] &&
            end - address - block_bytes < 2 * PAGE_BYTES) {
            block.stack_start = words[at];
            block.stack_end = end;
        }
    }
    return block;
}

enum os_thread_fate os_thread_fate_of(uintptr_t address, struct os_thread_memo *memo) {
    const struct thread_link *own = (const void *)(address + link_offset), *link = own->previous;
    if (!is_understood || !link || link->next != own) return THREAD_FORGOTTEN;
    enum os_thread_fate fate = THREAD_FORGOTTEN;
    for (size_t steps = 0; !fate && link && steps < MAX_THREADS; steps++, link = link->previous) {
        if (link == memo->link) fate = memo->fate;
        if (link == unjoined_heads[0] || link == unjoined_heads[1]) fate = THREAD_UNJOINED;
        if (link == own) fate = THREAD_CACHED;
    }
    *memo = (struct os_thread_memo){own, fate};
    return fate;
}
