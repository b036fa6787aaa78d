/* What the instrumented library calls, in place of ThreadSanitizer's runtime. */
#include <string.h>

#include "heap/space.h"
#include "lines.h"
#include "os/area.h"
#include "os/lock.h"
#include "turns.h"

#define CALLER __builtin_return_address(0)
#define HOOK(type, name, ...) \
    type name(__VA_ARGS__);   \
    type name(__VA_ARGS__)

/* The heap's own range holds only blocks. */
static bool is_followed(const volatile void *address, size_t size) {
    return lines_user && size && (uintptr_t)address - space.base >= OS_HEAP_ROOM;
}

static void on_read(const volatile void *address, size_t size) {
    if (is_followed(address, size)) lines_note_read(address, size);
}

static void on_write(const volatile void *address, size_t size, const void *caller) {
    if (is_followed(address, size)) lines_note_write(address, size, caller);
}

static void on_swap(const volatile void *address, size_t size, bool locks, const void *caller) {
    on_write(address, size, caller);
    if (locks && size == sizeof(uint32_t) && is_followed(address, size))
        lines_note_lock(address, caller);
}

#define PLAIN_HOOKS(bytes)                                                     \
    HOOK(void, __tsan_read##bytes, void *address) { on_read(address, bytes); } \
    HOOK(void, __tsan_write##bytes, void *address) { on_write(address, bytes, CALLER); }

#define WORD(bits) uint##bits##_t

#define UPDATE_HOOK(bits, operation)                                                         \
    HOOK(WORD(bits), __tsan_atomic##bits##_##operation, WORD(bits) * word, WORD(bits) value, \
         UNUSED int order) {                                                                 \
        on_write(word, sizeof *word, CALLER);                                                \
        return __atomic_##operation(word, value, __ATOMIC_SEQ_CST);                          \
    }

/* One that fails takes the line from other cores too. */
#define COMPARE_HOOK(bits, strength)                                                               \
    HOOK(bool, __tsan_atomic##bits##_compare_exchange_##strength, WORD(bits) * word,               \
         WORD(bits) * expected, WORD(bits) value, UNUSED int order, UNUSED int failure_order) {    \
        bool swapped = __atomic_compare_exchange_n(word, expected, value, false, __ATOMIC_SEQ_CST, \
                                                   __ATOMIC_SEQ_CST);                              \
        on_swap(word, sizeof *word, swapped &&*expected == LOCK_FREE && value == LOCK_HELD,        \
                CALLER);                                                                           \
        return swapped;                                                                            \
    }

#define ATOMIC_HOOKS(bits)                                                                    \
    HOOK(WORD(bits), __tsan_atomic##bits##_load, const WORD(bits) * word, UNUSED int order) { \
        on_read(word, sizeof *word);                                                          \
        return __atomic_load_n(word, __ATOMIC_SEQ_CST);                                       \
    }                                                                                         \
    HOOK(void, __tsan_atomic##bits##_store, WORD(bits) * word, WORD(bits) value,              \
         UNUSED int order) {                                                                  \
        on_write(word, sizeof *word, CALLER);                                                 \
        __atomic_store_n(word, value, __ATOMIC_SEQ_CST);                                      \
    }                                                                                         \
    HOOK(WORD(bits), __tsan_atomic##bits##_exchange, WORD(bits) * word, WORD(bits) value,     \
         UNUSED int order) {                                                                  \
        WORD(bits) old = __atomic_exchange_n(word, value, __ATOMIC_SEQ_CST);                  \
        on_swap(word, sizeof *word, old == LOCK_FREE && value == LOCK_HAS_SLEEPERS, CALLER);  \
        return old;                                                                           \
    }                                                                                         \
    COMPARE_HOOK(bits, strong)                                                                \
    COMPARE_HOOK(bits, weak)                                                                  \
    UPDATE_HOOK(bits, fetch_add)                                                              \
    UPDATE_HOOK(bits, fetch_sub)                                                              \
    UPDATE_HOOK(bits, fetch_and)                                                              \
    UPDATE_HOOK(bits, fetch_or)                                                               \
    UPDATE_HOOK(bits, fetch_xor)

PLAIN_HOOKS(1)
PLAIN_HOOKS(2)
PLAIN_HOOKS(4)
PLAIN_HOOKS(8)
PLAIN_HOOKS(16)
ATOMIC_HOOKS(8)
ATOMIC_HOOKS(16)
ATOMIC_HOOKS(32)
ATOMIC_HOOKS(64)

HOOK(void, __tsan_init, void) {}
HOOK(void, __tsan_read_range, void *start, size_t size) { on_read(start, size); }
HOOK(void, __tsan_write_range, void *start, size_t size) { on_write(start, size, CALLER); }
HOOK(void, __tsan_atomic_signal_fence, UNUSED int order) {}
HOOK(void, __tsan_atomic_thread_fence, UNUSED int order) {
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

HOOK(void *, __wrap_memset, void *start, int byte, size_t size) {
    on_write(start, size, CALLER);
    return memset(start, byte, size);
}

HOOK(void *, __wrap_memmove, void *to, const void *from, size_t size) {
    on_read(from, size);
    on_write(to, size, CALLER);
    return memmove(to, from, size);
}

void *__wrap_memcpy(void *, const void *, size_t) __attribute__((alias("__wrap_memmove")));

HOOK(uint64_t, __wrap_os_time_on, UNUSED int clock) { return turns_nanoseconds(); }
