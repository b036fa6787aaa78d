#include "os/x86_64/cpu.h"

#include <errno.h>
#include <immintrin.h>
#include <sys/platform/x86.h>
#include <unistd.h>

static void filter_sse2(const struct cpu_filter *filter, const char *bytes, size_t words,
                        uint64_t *matches) {
    for (; words; words--, bytes += WORD_BITS) {
        uint64_t found = 0;
        for (unsigned at = 0; at < WORD_BITS; at += CPU_FILTER_STEP)
            found |= cpu_filter_step(*filter, bytes + at) << at;
        *matches++ = found;
    }
}

__attribute__((target("avx2"))) static void
filter_avx2(const struct cpu_filter *filter, const char *bytes, size_t words, uint64_t *matches) {
    __m256i low = _mm256_broadcastb_epi8(filter->low);
    __m256i spread = _mm256_broadcastb_epi8(filter->spread);
    for (; words; words--, bytes += WORD_BITS) {
        uint64_t found = 0;
        for (unsigned at = 0; at < WORD_BITS; at += sizeof low) {
            __m256i distance = _mm256_sub_epi8(_mm256_loadu_si256((const void *)(bytes + at)), low);
            __m256i equal = _mm256_cmpeq_epi8(distance, _mm256_min_epu8(distance, spread));
            found |= (uint64_t)(uint32_t)_mm256_movemask_epi8(equal) << at;
        }
        *matches++ = found;
    }
}

__attribute__((target("avx512bw"))) static void
filter_avx512(const struct cpu_filter *filter, const char *bytes, size_t words, uint64_t *matches) {
    __m512i low = _mm512_broadcastb_epi8(filter->low);
    __m512i spread = _mm512_broadcastb_epi8(filter->spread);
    for (; words; words--, bytes += WORD_BITS)
        *matches++ =
            _mm512_cmple_epu8_mask(_mm512_sub_epi8(_mm512_loadu_si512(bytes), low), spread);
}

/* Asks glibc, which has looked already. The compiler's builtins would add a constructor that runs
 * cpuid, and under a hypervisor that costs every process tens of microseconds. */
cpu_filter_function *cpu_choose_filter(void) {
    /* VBMI2 marks the processors that do not slow their clock for 512-bit vectors. */
    if (CPU_FEATURE_ACTIVE(AVX512BW) && CPU_FEATURE_ACTIVE(AVX512_VBMI2)) return filter_avx512;
    return CPU_FEATURE_ACTIVE(AVX2) ? filter_avx2 : filter_sse2;
}

enum cpu_relocation cpu_relocation(unsigned type) {
    switch (type) {
    case R_X86_64_64:
    case R_X86_64_GLOB_DAT:
    case R_X86_64_JUMP_SLOT:
    case R_X86_64_RELATIVE:
        return RELOCATION_ADDRESS;
    case R_X86_64_DTPMOD64:
    case R_X86_64_DTPOFF64:
    case R_X86_64_TPOFF64:
    case R_X86_64_TLSDESC:
        return RELOCATION_THREAD_LOCAL;
    default:
        return RELOCATION_UNKNOWN;
    }
}

/* Unwinders and debuggers know a signal frame by exactly these instructions, and gdb by the name
 * too. The nop keeps the byte before them out of any other function's unwind data. */
__asm__(".text\n"
        "nop\n"
        ".globl cpu_return_from_signal\n"
        ".hidden cpu_return_from_signal\n"
        ".type __restore_rt, @function\n"
        "__restore_rt:\n"
        "cpu_return_from_signal:\n"
        "movq $15, %rax\n"
        "syscall\n"
        ".size __restore_rt, . - __restore_rt\n");

/* The kernel lets a process use AMX only if all of its signal stacks have room for the tiles. */
size_t cpu_signal_frame_bytes(size_t stack_bytes) {
    const size_t tile_bytes = 8 * KIB, largest = (size_t)sysconf(_SC_MINSIGSTKSZ);
    return largest > tile_bytes && stack_bytes < largest ? largest - tile_bytes : largest;
}

/* makecontext would map a shadow stack each time, which nothing frees. The frame pointer holds the
 * old stack, so an unwinder can get back to it. */
__asm__(".text\n"
        ".globl cpu_call_on_stack\n"
        ".hidden cpu_call_on_stack\n"
        ".type cpu_call_on_stack, @function\n"
        "cpu_call_on_stack:\n"
        ".cfi_startproc\n"
        "push %rbp\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset %rbp, -16\n"
        "mov %rsp, %rbp\n"
        ".cfi_def_cfa_register %rbp\n"
        "mov %rcx, %rsp\n"
        "call *%rdx\n"
        "leave\n"
        ".cfi_def_cfa %rsp, 8\n"
        "ret\n"
        ".cfi_endproc\n"
        ".size cpu_call_on_stack, . - cpu_call_on_stack\n");

void cpu_redirect(ucontext_t *context, void (*function)(void)) {
    enum { STACK_ALIGNMENT = 16 };
    uintptr_t stack = align_down(cpu_stack_pointer(context) - CPU_RED_ZONE_BYTES, STACK_ALIGNMENT);
    context->uc_mcontext.gregs[REG_RSP] = (greg_t)(stack - sizeof function);
    context->uc_mcontext.gregs[REG_RIP] = (greg_t)function;
}

bool cpu_read_register(const ucontext_t *context, int number, uintptr_t *value) {
    static const uint8_t places[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                     REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                     REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    if ((size_t)number >= COUNT_OF(places)) return false;
    *value = (uintptr_t)context->uc_mcontext.gregs[places[number]];
    return true;
}

/* The syscall instruction leaves the address after itself in rcx. To restart a call, the kernel
 * puts its number back in rax and steps back over the instruction. */
enum { SYSCALL_BYTES = 2 };

bool cpu_call_was_cut_short(const ucontext_t *context) {
    const greg_t *registers = context->uc_mcontext.gregs;
    return registers[REG_RCX] == registers[REG_RIP] &&
           (registers[REG_RAX] == -EINTR || registers[REG_RAX] > 0);
}

long cpu_restarting_call(const ucontext_t *context) {
    const greg_t *registers = context->uc_mcontext.gregs;
    if (registers[REG_RCX] != registers[REG_RIP] + SYSCALL_BYTES) return -1;
    const unsigned char *code = (const unsigned char *)registers[REG_RIP];
    return code[0] == 0x0f && code[1] == 0x05 ? registers[REG_RAX] : -1;
}

long cpu_call_argument(const ucontext_t *context, int index) {
    static const uint8_t places[] = {REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9};
    return context->uc_mcontext.gregs[places[index]];
}

void cpu_end_restarting_call(ucontext_t *context, long result) {
    context->uc_mcontext.gregs[REG_RIP] += SYSCALL_BYTES;
    context->uc_mcontext.gregs[REG_RAX] = result;
}

const uint8_t cpu_saved_registers[] = {3, CPU_FRAME_POINTER, 12, 13, 14, 15};

bool cpu_is_in_system_call(const ucontext_t *context) {
    const greg_t *registers = context->uc_mcontext.gregs;
    return (uintptr_t)(registers[REG_RCX] - registers[REG_RIP]) <= SYSCALL_BYTES;
}

size_t cpu_live_registers(const ucontext_t *context, uintptr_t words[CPU_MAX_REGISTER_WORDS]) {
    size_t count = REG_RIP;
    __builtin_memcpy(words, context->uc_mcontext.gregs, count * sizeof *words);
    /* A system call is reached through a function call, which no vector register survives. */
    const struct _libc_fpstate *vectors = context->uc_mcontext.fpregs;
    if (!vectors || cpu_is_in_system_call(context)) return count;
    size_t bytes = sizeof vectors->_xmm;
    __builtin_memcpy(words + count, vectors->_xmm, bytes);
    return count + bytes / sizeof *words;
}

/* Asked only once, because with shadow stacks on each makecontext maps one. */
uintptr_t cpu_coroutine_return_address(void) {
    static uintptr_t address;
    if (address) return address;
    uintptr_t stack[16];
    ucontext_t context = {.uc_stack = {.ss_sp = stack, .ss_size = sizeof stack}};
    makecontext(&context, cpu_return_from_signal, 0);
    return address = *(const uintptr_t *)cpu_stack_pointer(&context);
}

__attribute__((target("pku"))) uint32_t cpu_exchange_denied_keys(uint32_t denied) {
    if (!CPU_FEATURE_ACTIVE(PKU)) return 0;
    uint32_t before = _rdpkru_u32();
    _wrpkru(denied);
    return before;
}
