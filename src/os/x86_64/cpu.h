/* Registers, addresses, frames and vectors on x86-64. */
#pragma once

#include <elf.h>
#include <emmintrin.h>
#include <linux/audit.h>
#include <ucontext.h>

#include "base/bits.h"

#define PAGE_BYTES (4 * KIB)
#define HUGE_PAGE_BYTES (2 * MIB)
#define CACHE_LINE_BYTES 64
#define OWN_CACHE_LINE __attribute__((aligned(CACHE_LINE_BYTES)))

#define CPU_AUDIT_ARCHITECTURE AUDIT_ARCH_X86_64

#define CPU_UNWIND_LIBRARY "libunwind-x86_64.so.8"
#define CPU_UNWIND_PREFIX "_Ux86_64_"

enum { CPU_ELF_MACHINE = EM_X86_64 };

/* An address is a symbol's, or without one the library's, plus the addend. */
enum cpu_relocation { RELOCATION_ADDRESS, RELOCATION_THREAD_LOCAL, RELOCATION_UNKNOWN };
enum cpu_relocation cpu_relocation(unsigned type);

/* Addresses take six bytes, low first. Programs use the two above them for tags. */
enum { CPU_ADDRESS_BYTES = 6, CPU_TOP_BYTE_SHIFT = 40, CPU_FILTER_STEP = 16 };

/* The top byte of a heap address is one of these control characters, which are rare in data. They
 * lie above where mappings start under an unlimited stack, and below the legacy layout's. */
#ifdef UNDER_THREAD_SANITIZER /* which leaves a program only a few stretches of addresses */
enum { CPU_HEAP_FIRST_TOP_BYTE = 0x55, CPU_HEAP_TOP_BYTES = 1 };
#else
enum { CPU_HEAP_FIRST_TOP_BYTE = 0x17, CPU_HEAP_TOP_BYTES = 8 };
#endif

static inline bool cpu_is_user_address(uintptr_t address) { return !(address >> 47); }

ALWAYS_INLINE uintptr_t cpu_untagged(uintptr_t word) {
    return word & (((uintptr_t)1 << CPU_ADDRESS_BYTES * 8) - 1);
}

/* Reads the address whose top byte is at `top`, touching no byte outside it. */
ALWAYS_INLINE uintptr_t cpu_address_ending_at(const char *top) {
    uint32_t low;
    uint16_t high;
    __builtin_memcpy(&low, top - 5, sizeof low);
    __builtin_memcpy(&high, top - 1, sizeof high);
    return (uintptr_t)high << 32 | low;
}

/* Matches the byte values from `low` to `low + spread`. */
struct cpu_filter {
    __m128i low, spread;
};

static inline struct cpu_filter cpu_filter_new(uint8_t low, uint8_t high) {
    return (struct cpu_filter){_mm_set1_epi8((char)low), _mm_set1_epi8((char)(high - low))};
}

ALWAYS_INLINE uint64_t cpu_filter_vector(struct cpu_filter filter, __m128i bytes) {
    __m128i distance = _mm_sub_epi8(bytes, filter.low);
    __m128i capped = _mm_min_epu8(distance, filter.spread);
    return (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(distance, capped));
}

/* One bit for each matching byte of the CPU_FILTER_STEP at `bytes`. */
ALWAYS_INLINE uint64_t cpu_filter_step(struct cpu_filter filter, const void *bytes) {
    return cpu_filter_vector(filter, _mm_loadu_si128(bytes));
}

/* The same for aligned bytes that other threads are storing to. No vector load is atomic. */
ALWAYS_INLINE uint64_t cpu_filter_shared_step(struct cpu_filter filter, const void *bytes) {
    typedef long long __attribute__((may_alias)) eight_bytes;
    const eight_bytes *words = bytes;
    return cpu_filter_vector(filter, _mm_set_epi64x(LOAD(words[1]), LOAD(words[0])));
}

/* The same for `words` times 64 bytes, with the widest vectors that this processor has. */
typedef void cpu_filter_function(const struct cpu_filter *filter, const char *bytes, size_t words,
                                 uint64_t *matches);
cpu_filter_function *cpu_choose_filter(void);

/* Returns the result or -errno. Unlike libc's wrappers it is no cancellation point, leaves errno
 * alone and cannot be interposed. */
ALWAYS_INLINE long cpu_system_call(long number, long a, long b, long c, long d, long e, long f) {
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

static inline void cpu_relax(void) { _mm_pause(); }

/* Where a signal handler that was installed without libc returns to. */
void cpu_return_from_signal(void);
enum { CPU_SIGNAL_HAS_RESTORER = 0x04000000 };

static inline uintptr_t cpu_stack_pointer(const ucontext_t *context) {
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
}

/* Whether a function whose canonical frame address is `frame` was called by the kernel. */
static inline bool cpu_is_signal_frame(const void *context, const void *frame) {
    return context == frame;
}

/* The most that the kernel would put on a signal stack of this size. */
size_t cpu_signal_frame_bytes(size_t stack_bytes);

/* Calls `function` with the first two arguments, on the stack that ends at `top`. */
void cpu_call_on_stack(const ucontext_t *context, void *argument,
                       void (*function)(const ucontext_t *, void *), void *top);

/* Makes the context resume in a function that never returns. */
void cpu_redirect(ucontext_t *context, void (*function)(void));

/* A register by its DWARF number. */
bool cpu_read_register(const ucontext_t *context, int number, uintptr_t *value);

/* Whether the signal that made this context ended a system call with EINTR, or might have cut a
 * transfer short. */
bool cpu_call_was_cut_short(const ucontext_t *context);

/* The system call that will start again when this context resumes, or -1. */
long cpu_restarting_call(const ucontext_t *context);
long cpu_call_argument(const ucontext_t *context, int index);
void cpu_end_restarting_call(ucontext_t *context, long result);

/* A function in mid-call, as far as unwinding needs to know it. */
struct cpu_frame {
    uintptr_t return_address, stack_pointer, frame_pointer;
};

/* A call leaves its return address this far below the caller's stack pointer. */
enum { CPU_RETURN_ADDRESS_DEPTH = 8 };

/* The frame that called the function in which this is written. */
#define CPU_CALLER_FRAME() cpu_frame_above(__builtin_frame_address(0))

ALWAYS_INLINE struct cpu_frame cpu_frame_above(const uintptr_t *frame) {
    return (struct cpu_frame){frame[1], (uintptr_t)(frame + 2), frame[0]};
}

/* DWARF numbers: the frame pointer's, and those of all the registers that calls preserve. */
enum { CPU_FRAME_POINTER = 6, CPU_SAVED_REGISTERS = 6 };
INTERNAL const uint8_t cpu_saved_registers[CPU_SAVED_REGISTERS];

/* Where the frame pointer is among those. */
enum { CPU_FRAME_POINTER_INDEX = 1 };

/* Stores the stack pointer and then the saved registers, as they are at the address returned. */
// NOLINTNEXTLINE(readability-non-const-parameter): the assembly stores through it.
ALWAYS_INLINE uintptr_t cpu_capture(uintptr_t registers[1 + CPU_SAVED_REGISTERS]) {
    uintptr_t code;
    __asm__ volatile("mov %%rsp, (%1); mov %%rbx, 8(%1); mov %%rbp, 16(%1); mov %%r12, 24(%1);"
                     "mov %%r13, 32(%1); mov %%r14, 40(%1); mov %%r15, 48(%1); lea 0(%%rip), %0"
                     : "=a"(code)
                     : "D"(registers)
                     : "memory");
    return code;
}

/* Makes a context that is inside the frame's call, with its other registers zero. */
static inline void cpu_context_at(ucontext_t *context, const struct cpu_frame *frame) {
    context->uc_mcontext = (mcontext_t){.gregs = {[REG_RIP] = (greg_t)frame->return_address - 1,
                                                  [REG_RSP] = (greg_t)frame->stack_pointer,
                                                  [REG_RBP] = (greg_t)frame->frame_pointer}};
}

enum { CPU_RED_ZONE_BYTES = 128, CPU_MAX_REGISTER_WORDS = 48 };

bool cpu_is_in_system_call(const ucontext_t *context);

/* Stores the registers that could be holding a pointer, and returns how many words that is. */
size_t cpu_live_registers(const ucontext_t *context, uintptr_t words[CPU_MAX_REGISTER_WORDS]);

/* Where a function that makecontext started would return to. */
uintptr_t cpu_coroutine_return_address(void);

/* Words of a jmp_buf that glibc leaves alone: the unused half of the signal mask, and the one after
 * the shadow stack pointer. The shorter buffer of pthread_cleanup_push has them too. */
enum { CPU_JUMP_SPARE_WORD = 10, CPU_JUMP_OTHER_SPARE_WORD = 12 };

/* Sets which protection keys the calling thread is denied, and returns those that it was. */
uint32_t cpu_exchange_denied_keys(uint32_t denied);
