/* Linked in, libunwind would take over C++ exceptions and thread cancellation. Its local address
 * space takes the loader's lock, which a stopped thread may hold, and probes memory through a pipe.
 * So it is opened privately, and given a "remote" address space of our own that does neither. */
#include "os/unwinder.h"

#include <dlfcn.h>
#include <libunwind.h>
#include <sys/resource.h>

#include "os/call.h"
#include "os/pause.h"

/* Only a corrupt stack, or runaway recursion, is deeper. */
enum { MAX_FRAMES = 4096 };

static struct {
    __typeof__(unw_init_remote) *init_remote;
    __typeof__(unw_step) *step;
    __typeof__(unw_get_reg) *get_reg;
    int (*search_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *, int,
                        void *);
    unw_addr_space_t address_space;
} library;

struct word_read {
    unw_word_t address, value;
};

static void read_word(void *argument) {
    struct word_read *read = argument;
    __builtin_memcpy(&read->value, (void *)read->address, sizeof read->value);
}

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                         void *context) {
    (void)space, (void)context;
    struct word_read read = {address, 0};
    /* Guessed frames give wild addresses, and a debugger would stop at each fault. */
    if (write || address < PAGE_BYTES || address >> 47 || os_try(read_word, &read))
        return -UNW_EINVAL;
    *value = read.value;
    return 0;
}

static int access_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value,
                           int write, void *context) {
    (void)space;
    return !write && cpu_read_register(context, number, value) ? 0 : -UNW_EBADREG;
}

/* .eh_frame_hdr as linkers write it. A sorted table of offset pairs follows. */
struct frame_index {
    uint32_t version_and_encodings;
    int32_t frames;
    uint32_t count;
};
enum { USUAL_ENCODINGS = 0x3b031b01 };

static int find_procedure(unw_addr_space_t space, unw_word_t address, unw_proc_info_t *info,
                          int need_unwind_info, void *context) {
    struct dl_find_object object;
    if (_dl_find_object((void *)address, &object) != 0 || !object.dlfo_eh_frame)
        return -UNW_ESTOPUNWIND;
    unw_word_t header = (unw_word_t)object.dlfo_eh_frame, encodings, count;
    if (access_memory(space, header, &encodings, 0, context) ||
        access_memory(space, header + offsetof(struct frame_index, count), &count, 0, context) ||
        (uint32_t)encodings != USUAL_ENCODINGS)
        return -UNW_ESTOPUNWIND;
    unw_dyn_info_t table = {
        .start_ip = (unw_word_t)object.dlfo_map_start,
        .end_ip = (unw_word_t)object.dlfo_map_end,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = header,
                  .table_len = (uint32_t)count,
                  .table_data = header + sizeof(struct frame_index)},
    };
    int result = library.search_table(space, address, &table, info, need_unwind_info, context);
    return result == -UNW_ENOINFO ? -UNW_ESTOPUNWIND : result;
}

static void release_procedure(unw_addr_space_t space, unw_proc_info_t *info, void *context) {
    (void)space, (void)info, (void)context;
}

// NOLINTNEXTLINE(readability-non-const-parameter): libunwind fixes the signature.
static int find_dynamic_list(unw_addr_space_t space, unw_word_t *address, void *context) {
    (void)space, (void)address, (void)context;
    return -UNW_ENOINFO;
}

/* libunwind opens its pipe when it is first used, and would later read and write those descriptor
 * numbers whoever had them. It does without if there are none to be had. */
static void initialise_without_pipe(void *handle, unw_addr_space_t space) {
    __typeof__(unw_get_accessors) *get_accessors = dlsym(handle, CPU_UNWIND_PREFIX "get_accessors");
    struct rlimit limit = {0};
    bool limited = os_call(getrlimit, RLIMIT_NOFILE, &limit) == 0 &&
                   os_call(setrlimit, RLIMIT_NOFILE, &((struct rlimit){0, limit.rlim_max})) == 0;
    if (get_accessors) get_accessors(space);
    if (limited) os_call(setrlimit, RLIMIT_NOFILE, &limit);
}

bool os_unwinder_load(void) {
    /* If the program uses the same copy, a stopped thread could be holding its locks. */
    if (dlopen(CPU_UNWIND_LIBRARY, RTLD_LAZY | RTLD_NOLOAD)) return false;
    void *handle = dlopen(CPU_UNWIND_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!handle) {
        dlerror(); /* The program must not find our error. */
        return false;
    }
    __typeof__(unw_create_addr_space) *create =
        dlsym(handle, CPU_UNWIND_PREFIX "create_addr_space");
    library.init_remote = dlsym(handle, CPU_UNWIND_PREFIX "init_remote");
    library.step = dlsym(handle, CPU_UNWIND_PREFIX "step");
    library.get_reg = dlsym(handle, CPU_UNWIND_PREFIX "get_reg");
    library.search_table = dlsym(handle, CPU_UNWIND_PREFIX "dwarf_search_unwind_table");
    if (!create || !library.init_remote || !library.step || !library.get_reg ||
        !library.search_table)
        return false;
    unw_accessors_t accessors = {.find_proc_info = find_procedure,
                                 .put_unwind_info = release_procedure,
                                 .get_dyn_info_list_addr = find_dynamic_list,
                                 .access_mem = access_memory,
                                 .access_reg = access_register};
    library.address_space = create(&accessors, 0);
    if (library.address_space) initialise_without_pipe(handle, library.address_space);
    return library.address_space != NULL;
}

void os_unwind(const ucontext_t *context, void (*visit)(uintptr_t stack_pointer)) {
    visit(cpu_stack_pointer(context));
    unw_cursor_t cursor;
    if (!library.address_space ||
        library.init_remote(&cursor, library.address_space, (void *)context) != 0)
        return;
    unw_word_t stack_pointer;
    for (int frame = 0; frame < MAX_FRAMES && library.step(&cursor) > 0 &&
                        library.get_reg(&cursor, UNW_REG_SP, &stack_pointer) == 0;
         frame++)
        visit(stack_pointer);
}
