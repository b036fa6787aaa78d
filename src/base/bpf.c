#include "base/bpf.h"

#include <stdbool.h>

struct machine {
    uint32_t a, x, memory[BPF_MEMWORDS];
};

static bool load(const struct machine *machine, struct sock_filter step,
                 const struct seccomp_data *call, uint32_t *into) {
    if (BPF_MODE(step.code) == BPF_IMM)
        *into = step.k;
    else if (BPF_MODE(step.code) == BPF_LEN)
        *into = sizeof *call;
    else if (BPF_MODE(step.code) == BPF_MEM && step.k < BPF_MEMWORDS)
        *into = machine->memory[step.k];
    else if (BPF_MODE(step.code) == BPF_ABS && step.k <= sizeof *call - sizeof *into)
        __builtin_memcpy(into, (const char *)call + step.k, sizeof *into);
    else
        return false;
    return true;
}

static bool compute(unsigned operation, uint32_t *a, uint32_t operand) {
    enum { SHIFT_MASK = 31 };
    // clang-format off
    switch (operation) {
    case BPF_ADD: *a += operand; return true;
    case BPF_SUB: *a -= operand; return true;
    case BPF_MUL: *a *= operand; return true;
    case BPF_DIV: *a /= operand ? operand : 1; return operand != 0;
    case BPF_AND: *a &= operand; return true;
    case BPF_OR: *a |= operand; return true;
    case BPF_XOR: *a ^= operand; return true;
    case BPF_LSH: *a <<= operand & SHIFT_MASK; return true;
    case BPF_RSH: *a >>= operand & SHIFT_MASK; return true;
    case BPF_NEG: *a = -*a; return true;
    default: return false;
    }
    // clang-format on
}

static size_t jump(struct sock_filter step, uint32_t a, uint32_t operand) {
    // clang-format off
    switch (BPF_OP(step.code)) {
    case BPF_JA: return step.k;
    case BPF_JEQ: return a == operand ? step.jt : step.jf;
    case BPF_JGT: return a > operand ? step.jt : step.jf;
    case BPF_JGE: return a >= operand ? step.jt : step.jf;
    case BPF_JSET: return a & operand ? step.jt : step.jf;
    default: return UINT32_MAX;
    }
    // clang-format on
}

uint32_t bpf_run(const struct sock_filter *program, size_t length,
                 const struct seccomp_data *call) {
    struct machine machine = {0};
    for (size_t at = 0; at < length; at++) {
        struct sock_filter step = program[at];
        unsigned class = BPF_CLASS(step.code);
        uint32_t operand = BPF_SRC(step.code) == BPF_X ? machine.x : step.k;
        switch (class) {
        case BPF_LD:
        case BPF_LDX:
            if (!load(&machine, step, call, class == BPF_LD ? &machine.a : &machine.x))
                return SECCOMP_RET_KILL;
            break;
        case BPF_ST:
        case BPF_STX:
            if (step.k >= BPF_MEMWORDS) return SECCOMP_RET_KILL;
            machine.memory[step.k] = class == BPF_ST ? machine.a : machine.x;
            break;
        case BPF_ALU:
            if (!compute(BPF_OP(step.code), &machine.a, operand)) return SECCOMP_RET_KILL;
            break;
        case BPF_JMP:
            at += jump(step, machine.a, operand);
            break;
        case BPF_RET:
            return BPF_RVAL(step.code) == BPF_A ? machine.a : step.k;
        default:
            if (BPF_MISCOP(step.code) == BPF_TAX)
                machine.x = machine.a;
            else
                machine.a = machine.x;
        }
    }
    return SECCOMP_RET_KILL;
}
