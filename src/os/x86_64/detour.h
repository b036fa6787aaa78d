/* Wrappers that leave no frame. dlopen and dlsym take their caller from the return address, and C
 * can neither promise a tail call nor pass on a variable list of arguments. */
#pragma once

#include "base/bits.h"

enum { CPU_ARGUMENT_REGISTERS = 6 };

/* A call as it arrived. */
struct cpu_call {
    void *registers[CPU_ARGUMENT_REGISTERS];
    uintptr_t vector_count;
    void *return_address;
    void *stack[];
};

static inline void *cpu_call_word(const struct cpu_call *call, size_t index) {
    return index < CPU_ARGUMENT_REGISTERS ? call->registers[index]
                                          : call->stack[index - CPU_ARGUMENT_REGISTERS];
}

#define CPU_PUSH(name) "push %" #name "\n.cfi_adjust_cfa_offset 8\n"
#define CPU_POP(name) "pop %" #name "\n.cfi_adjust_cfa_offset -8\n"

/* Exports `name`, whose arguments are integers and pointers. The body that follows sees `call`, and
 * returns the function to jump to. */
// clang-format off
#define CPU_DETOUR(name)                                                                       \
    __asm__(".pushsection .text\n"                                                             \
            ".globl " #name "\n"                                                               \
            ".type " #name ", @function\n"                                                     \
            #name ":\n"                                                                        \
            ".cfi_startproc\n"                                                                 \
            "endbr64\n"                                                                        \
            CPU_PUSH(rax) CPU_PUSH(r9) CPU_PUSH(r8) CPU_PUSH(rcx)                              \
            CPU_PUSH(rdx) CPU_PUSH(rsi) CPU_PUSH(rdi)                                          \
            "mov %rsp, %rdi\n"                                                                 \
            "call detour_" #name "\n"                                                          \
            "mov %rax, %r11\n"                                                                 \
            CPU_POP(rdi) CPU_POP(rsi) CPU_POP(rdx)                                             \
            CPU_POP(rcx) CPU_POP(r8) CPU_POP(r9) CPU_POP(rax)                                  \
            "jmp *%r11\n"                                                                      \
            ".cfi_endproc\n"                                                                   \
            ".size " #name ", . - " #name "\n"                                                 \
            ".popsection\n");                                                                  \
    INTERNAL void *detour_##name(const struct cpu_call *call);                                 \
    __attribute__((used)) void *detour_##name(UNUSED const struct cpu_call *call)
// clang-format on
