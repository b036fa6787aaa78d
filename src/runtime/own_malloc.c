#include "runtime/own_malloc.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "os/loaded.h"
#include "os/lock.h"
#include "os/next.h"

static const struct mode *intended_mode;

/* A malloc that has passed a call on may still serve others itself, so that is only a sign. */
static enum verdict { UNKNOWN, HAS_PASSED_ON, OUR_HEAP, OWN_HEAP } verdict;
static PER_PROCESS struct lock verdict_lock;

static enum verdict settle(enum verdict proposed) {
    lock_acquire(&verdict_lock);
    if (verdict < OUR_HEAP) {
        STORE(verdict, proposed);
        __atomic_store_n(&runtime_chosen_mode, proposed == OWN_HEAP ? &standby_mode : intended_mode,
                         __ATOMIC_RELEASE);
    }
    enum verdict settled = verdict;
    lock_release(&verdict_lock);
    return settled;
}

const struct mode *own_malloc_first_mode(const struct mode *intended) {
    intended_mode = intended;
    os_loaded_prepare();
    if (os_defined_ahead("malloc").address) return &standby_mode;
    STORE(verdict, OUR_HEAP);
    return intended;
}

static enum verdict try_malloc(void) {
    int program_errno = errno;
    void *block = AHEAD(malloc)(1);
    bool is_ours = block ? space_contains((uintptr_t)block) : !stands_by();
    (AHEAD(free) ?: runtime_mode()->release)(block);
    errno = program_errno;
    return settle(is_ours ? OUR_HEAP : OWN_HEAP);
}

bool program_has_own_malloc(void) {
    runtime_mode();
    enum verdict known = LOAD(verdict);
    return (known < OUR_HEAP ? try_malloc() : known) == OWN_HEAP;
}

void *own_malloc_look_up(struct remembered_function *function, const char *name, bool is_ahead) {
    runtime_mode();
    void *address = (is_ahead ? os_defined_ahead : os_defined_behind)(name).address;
    STORE(function->address, address);
    __atomic_store_n(&function->is_known, true, __ATOMIC_RELEASE);
    return address;
}

/* Nothing is behind when the C library is ahead. */
#define HIDDEN(name) (BEHIND(name) ?: AHEAD(name))

static void *allocate(size_t size, enum snapshot_allocator call) {
    if (call == BY_CALLOC) return HIDDEN(calloc)(1, size);
    if (call != BY_MALLOC_ITSELF) return NEXT(realloc)(NULL, size);
    bool is_own = LOAD(verdict) == OWN_HEAP || settle(HAS_PASSED_ON) == OWN_HEAP;
    return is_own ? HIDDEN(malloc)(size) : intended_mode->allocate(size, call);
}

/* These pass on what is not ours. Some blocks may be, from before or after the standby. */
static void release(void *pointer) { intended_mode->release(pointer); }

static void *reallocate(void *pointer, size_t size) {
    return pointer ? intended_mode->reallocate(pointer, size) : NEXT(realloc)(NULL, size);
}

static size_t usable_size(const struct block *block) { return intended_mode->usable_size(block); }

/* Only for jemalloc's calls where there is no jemalloc, in a program that looks for them. */
static void *take(size_t size, UNUSED size_t size_class, size_t alignment,
                  enum snapshot_allocator call) {
    if (call == BY_CALLOC && alignment <= MIN_ALIGNMENT) return WITHOUT_TENURE(calloc)(1, size);
    void *block = alignment <= MIN_ALIGNMENT
                      ? WITHOUT_TENURE(malloc)(size)
                      : WITHOUT_TENURE(aligned_alloc)(alignment, align_up(size, alignment));
    return block && call == BY_CALLOC ? memset(block, 0, size) : block;
}

const struct mode standby_mode = {allocate,     release,
                                  reallocate,   .keeps_exact_sizes = true,
                                  .take = take, .usable_size = usable_size};
