/* Linked in, libunwind would take over C++ exceptions and thread cancellation. Its local address
 * space takes the loader's lock, which a stopped thread may hold, and probes memory through a pipe.
 * So we map a private copy, and give it a "remote" address space of our own that does neither. */
#include "os/unwinder.h"

#include <dlfcn.h>
#include <errno.h>
#include <libunwind.h>
#include <string.h>
#include <sys/mman.h>

#include "base/text.h"
#include "os/call.h"
#include "os/memory.h"
#include "os/private_library.h"
#include "os/side_stack.h"
#include "os/signals.h"

/* Only a corrupt stack, or runaway recursion, is deeper. */
enum { MAX_FRAMES = 4096 };

static struct {
    __typeof__(unw_init_remote) *init_remote;
    __typeof__(unw_step) *step;
    __typeof__(unw_get_reg) *get_reg;
    __typeof__(unw_is_signal_frame) *is_signal_frame;
    int (*search_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *, unw_proc_info_t *, int,
                        void *);
    unw_addr_space_t address_space;
} library;

/* What libunwind hands back to the accessors. */
struct walk {
    const ucontext_t *context; /* NULL in an imaginary_walk */
    bool (*read)(struct walk *walk, uintptr_t address, uintptr_t *value);
    uintptr_t readable_pages[4]; /* by the low bits of their numbers */
};

/* A recipe is learnt by stepping from a frame that does not exist. Each register, and each word
 * that is loaded, holds an address in a range of its own. So the caller's registers come out saying
 * where they came from. */
struct imaginary_walk {
    struct walk walk;
    uintptr_t code;
    uintptr_t skew; /* of each value from the middle of its range */
    struct os_recipe *recipe;
    bool has_failed;
};

#define IMAGINARY (UINT64_C(1) << 62)
enum { RANGE_BITS = 40, UNKNOWN_VALUE = RECIPE_VALUES };

static uintptr_t imagine(const struct imaginary_walk *walk, size_t value) {
    return IMAGINARY + ((2 * value + 1) << (RANGE_BITS - 1)) + walk->skew;
}

static struct os_term term_of(struct imaginary_walk *walk, uintptr_t word) {
    size_t value = (word - IMAGINARY) >> RANGE_BITS;
    intptr_t constant = (intptr_t)(word - imagine(walk, value));
    walk->has_failed |= value >= UNKNOWN_VALUE || constant != (int32_t)constant;
    return (struct os_term){(int32_t)value, (int32_t)constant};
}

struct word_read {
    unw_word_t address, value;
};

static void read_word(void *argument) {
    struct word_read *read = argument;
    __builtin_memcpy(&read->value, (void *)read->address, sizeof read->value);
}

static bool read_catching_faults(UNUSED struct walk *walk, uintptr_t address, uintptr_t *value) {
    struct word_read read = {address, 0};
    /* Guessed frames give wild addresses, and a debugger would stop at each fault. */
    if (address < PAGE_BYTES || !cpu_is_user_address(address) || os_try(read_word, &read))
        return false;
    *value = read.value;
    return true;
}

static bool read_after_asking(struct walk *walk, uintptr_t address, uintptr_t *value) {
    uintptr_t page = (address + sizeof *value - 1) / PAGE_BYTES;
    uintptr_t *known = &walk->readable_pages[page % COUNT_OF(walk->readable_pages)];
    if (!page || (*known != page && !os_memory_is_readable(address))) return false;
    *known = page;
    __builtin_memcpy(value, (void *)address, sizeof *value);
    return true;
}

/* All that is really read here is the unwind data of code that is running. */
static bool read_imaginary(struct walk *base, uintptr_t address, uintptr_t *value) {
    struct imaginary_walk *walk = (struct imaginary_walk *)base;
    struct os_recipe *recipe = walk->recipe;
    if (!(address & IMAGINARY)) {
        __builtin_memcpy(value, (void *)address, sizeof *value);
        return true;
    }
    struct os_term term = term_of(walk, address);
    size_t load = 0;
    while (load < recipe->load_count && memcmp(&recipe->loads[load], &term, sizeof term) != 0)
        load++;
    if ((walk->has_failed |= load == RECIPE_MAX_LOADS)) return false;
    if (load == recipe->load_count) recipe->loads[recipe->load_count++] = term;
    *value = imagine(walk, RECIPE_REGISTERS + load);
    return true;
}

static uintptr_t imaginary_register(const struct imaginary_walk *walk, int number) {
    if (number == UNW_REG_IP) return walk->code;
    for (size_t index = 0; index < CPU_SAVED_REGISTERS; index++)
        if (cpu_saved_registers[index] == number) return imagine(walk, RECIPE_FIRST_SAVED + index);
    return imagine(walk, number == UNW_REG_SP ? RECIPE_STACK_POINTER : UNKNOWN_VALUE);
}

static int access_memory(UNUSED unw_addr_space_t space, unw_word_t address, unw_word_t *value,
                         int write, void *argument) {
    struct walk *walk = argument;
    return !write && walk->read(walk, address, value) ? 0 : -UNW_EINVAL;
}

static int access_register(UNUSED unw_addr_space_t space, unw_regnum_t number, unw_word_t *value,
                           int write, void *argument) {
    const struct walk *walk = argument;
    if (write) return -UNW_EBADREG;
    if (walk->context) return cpu_read_register(walk->context, number, value) ? 0 : -UNW_EBADREG;
    *value = imaginary_register(argument, number);
    return 0;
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

static void release_procedure(UNUSED unw_addr_space_t space, UNUSED unw_proc_info_t *info,
                              UNUSED void *context) {}

// NOLINTNEXTLINE(readability-non-const-parameter): libunwind fixes the signature.
static int find_dynamic_list(UNUSED unw_addr_space_t space, UNUSED unw_word_t *address,
                             UNUSED void *context) {
    return -UNW_ENOINFO;
}

/* libunwind opens its pipe when it is first used, and would later read and write those descriptor
 * numbers whoever had them. It does without if there are none to be had. */
static int refuse_pipe(void) { return -1; }

/* Its one request is for the address space, which is never freed. */
static void *allocate(size_t size) {
    long start =
        os_call(mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return start < 0 ? NULL : (void *)start;
}

static void *allocate_array(size_t count, size_t each) { return allocate(count * each); }

/* It blocks signals around its locks, and then restores them. The C library's function would also
 * unblock the stop signal, and let a request into the pause that is walking the stack. */
static int mask_signals(UNUSED int how, const os_signal_set *set, os_signal_set *saved) {
    if (saved)
        *saved = os_signals_block(*set);
    else
        os_signals_set_mask(*set);
    return 0;
}

/* liblzma, which it needs only to name functions, is left out. */
static void *import(const char *name) {
    if (text_starts_with(name, "pipe")) return refuse_pipe;
    if (text_equals(name, "sigprocmask") || text_equals(name, "pthread_sigmask"))
        return mask_signals;
    if (text_equals(name, "malloc")) return allocate;
    if (text_equals(name, "calloc")) return allocate_array;
    struct library c_library = os_c_library();
    return os_symbol_address(&c_library, name);
}

bool os_unwinder_is_loaded(void) {
    return __atomic_load_n(&library.address_space, __ATOMIC_ACQUIRE);
}

void os_unwinder_load(void) {
    struct link_map map;
    if (!os_private_library_load(CPU_UNWIND_LIBRARY, UNWIND_DIRECTORY, import, &map)) return;
    struct library copy = os_library(&map);
#define FUNCTION(name) os_symbol_address(&copy, CPU_UNWIND_PREFIX name)
    __typeof__(unw_create_addr_space) *create = FUNCTION("create_addr_space");
    __typeof__(unw_get_accessors) *initialise = FUNCTION("get_accessors");
    library.init_remote = FUNCTION("init_remote");
    library.step = FUNCTION("step");
    library.get_reg = FUNCTION("get_reg");
    library.is_signal_frame = FUNCTION("is_signal_frame");
    library.search_table = FUNCTION("dwarf_search_unwind_table");
    if (!create || !initialise || !library.init_remote || !library.step || !library.get_reg ||
        !library.is_signal_frame || !library.search_table)
        return;
    unw_accessors_t accessors = {.find_proc_info = find_procedure,
                                 .put_unwind_info = release_procedure,
                                 .get_dyn_info_list_addr = find_dynamic_list,
                                 .access_mem = access_memory,
                                 .access_reg = access_register};
    unw_addr_space_t space = create(&accessors, 0);
    int program_errno = errno;
    if (space) initialise(space);
    errno = program_errno;
    __atomic_store_n(&library.address_space, space, __ATOMIC_RELEASE);
}

static uintptr_t register_of(unw_cursor_t *cursor, int number) {
    unw_word_t value;
    return library.get_reg(cursor, number, &value) == 0 ? value : 0;
}

static void walk_frames(struct walk *walk, os_frame_visitor *visit, void *argument) {
    struct os_frame frame = {.stack_pointer = cpu_stack_pointer(walk->context)};
    cpu_read_register(walk->context, UNW_REG_IP, &frame.code);
    for (size_t index = 0; index < CPU_SAVED_REGISTERS; index++)
        cpu_read_register(walk->context, cpu_saved_registers[index], &frame.saved[index]);
    unw_cursor_t cursor;
    if (!visit(&frame, argument) || !os_unwinder_is_loaded() ||
        library.init_remote(&cursor, library.address_space, walk) != 0)
        return;
    for (size_t count = 0; count < MAX_FRAMES && library.step(&cursor) > 0; count++) {
        frame.code = register_of(&cursor, UNW_REG_IP) - (library.is_signal_frame(&cursor) <= 0);
        frame.stack_pointer = register_of(&cursor, UNW_REG_SP);
        for (size_t index = 0; index < CPU_SAVED_REGISTERS; index++)
            frame.saved[index] = register_of(&cursor, cpu_saved_registers[index]);
        if (!visit(&frame, argument)) return;
    }
}

void os_unwind(const ucontext_t *context, os_frame_visitor *visit, void *argument) {
    struct walk walk = {.context = context, .read = read_catching_faults};
    walk_frames(&walk, visit, argument);
}

void os_unwind_self(const struct cpu_frame *from, os_frame_visitor *visit, void *argument) {
    ucontext_t context;
    if (from)
        cpu_context_at(&context, from);
    else
        getcontext(&context);
    struct walk walk = {.context = &context, .read = read_after_asking};
    walk_frames(&walk, visit, argument);
}

static bool is_other_saved(struct os_term term) {
    return term.value >= RECIPE_FIRST_SAVED && term.value < RECIPE_REGISTERS &&
           term.value != RECIPE_FRAME_POINTER;
}

static enum os_learning learn(uintptr_t code, uintptr_t skew, bool is_whole,
                              struct os_recipe *recipe) {
    struct imaginary_walk walk = {{.read = read_imaginary}, code, skew, recipe, false};
    *recipe = (struct os_recipe){0};
    unw_cursor_t cursor;
    if (library.init_remote(&cursor, library.address_space, &walk) != 0) return LEARNT_NOTHING;
    int result = library.step(&cursor);
    if (result == 0 || result == -UNW_ESTOPUNWIND) return LEARNT_OUTERMOST;
    if (result < 0) return LEARNT_NOTHING;

    struct os_term *registers = recipe->registers;
    recipe->leaves_signal = library.is_signal_frame(&cursor) > 0;
    /* An interrupted instruction is passed off as a call of one byte. */
    recipe->return_address =
        term_of(&walk, register_of(&cursor, UNW_REG_IP) + recipe->leaves_signal);
    registers[RECIPE_STACK_POINTER] = term_of(&walk, register_of(&cursor, UNW_REG_SP));
    registers[RECIPE_FRAME_POINTER] = term_of(&walk, register_of(&cursor, CPU_FRAME_POINTER));
    recipe->main_load_count = recipe->load_count;
    recipe->needs_saved = is_other_saved(recipe->return_address) ||
                          is_other_saved(registers[RECIPE_STACK_POINTER]) ||
                          is_other_saved(registers[RECIPE_FRAME_POINTER]);
    for (size_t load = 0; load < recipe->load_count; load++)
        recipe->needs_saved |= is_other_saved(recipe->loads[load]);
    for (int value = RECIPE_FIRST_SAVED; is_whole && value < RECIPE_REGISTERS; value++) {
        int number = cpu_saved_registers[value - RECIPE_FIRST_SAVED];
        struct os_term term = registers[value] = term_of(&walk, register_of(&cursor, number));
        if (term.value >= RECIPE_REGISTERS)
            recipe->restored |= 1 << value;
        else
            walk.has_failed |= term.value != value || term.constant;
    }
    return walk.has_failed ? LEARNT_NOTHING : LEARNT_RECIPE;
}

enum os_learning os_unwind_learn(uintptr_t code, struct os_recipe *recipe) {
    return learn(code, 0, false, recipe);
}

/* Unwind data may also round an address, which shows as a difference between two tries. */
bool os_unwind_learn_whole(uintptr_t code, struct os_recipe *recipe) {
    struct os_recipe again;
    return learn(code, 0, true, recipe) == LEARNT_RECIPE &&
           learn(code, sizeof code, true, &again) == LEARNT_RECIPE &&
           memcmp(recipe, &again, sizeof again) == 0;
}
