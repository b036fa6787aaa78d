/* The interpreter of seccomp filters, against the kernel's, on random programs. */
#include "base/bpf.h"

#include "support/filters.h"
#include "support/scenario.h"

enum { PROGRAMS = 300, STEPS = 24, ERRORS = 1024 };

static struct sock_filter random_step(unsigned *seed, int steps_left) {
    static const uint16_t sums[] = {BPF_ADD, BPF_SUB, BPF_MUL, BPF_AND, BPF_OR,
                                    BPF_XOR, BPF_LSH, BPF_RSH, BPF_ADD, BPF_XOR};
    static const uint16_t tests[] = {BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET};
    static const uint16_t moves[] = {BPF_ST, BPF_STX, BPF_LD | BPF_MEM, BPF_LDX | BPF_MEM,
                                     BPF_LDX | BPF_IMM};
    static const uint16_t others[] = {BPF_MISC | BPF_TAX, BPF_MISC | BPF_TXA, BPF_ALU | BPF_NEG,
                                      BPF_LDX | BPF_W | BPF_LEN, BPF_JMP | BPF_JA};
    unsigned k = rand_r(seed) % 32, source = rand_r(seed) % 2 ? BPF_X : BPF_K;
    unsigned choice = rand_r(seed), reach = steps_left < 3 ? 1 : 3;
    switch (rand_r(seed) % 8) {
    case 0:
        return (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 16 + k % 12 * 4);
    case 1:
        return (struct sock_filter)BPF_JUMP(BPF_JMP | tests[choice % 4] | source, k,
                                            rand_r(seed) % reach, rand_r(seed) % reach);
    case 2:
        return (struct sock_filter)BPF_STMT(moves[choice % COUNT(moves)], 0);
    case 3:
        return (struct sock_filter)BPF_STMT(others[choice % COUNT(others)], 0);
    case 4:
        return (struct sock_filter)BPF_STMT(BPF_ALU | BPF_DIV | BPF_K, k + 1);
    default:
        return (struct sock_filter)BPF_STMT(BPF_ALU | sums[choice % COUNT(sums)] | source, k);
    }
}

/* Each program turns the arguments of getppid into the error that it fails with. */
static void agrees_with_the_kernel(void **state) {
    (void)state;
    unsigned seed = test_seed();
    for (int round = 0; round < PROGRAMS; round++) {
        struct sock_filter steps[4 + STEPS + 3] = {
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
            BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 1, 0),
            BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
            BPF_STMT(BPF_ST, 0),
            [4 + STEPS] = BPF_STMT(BPF_ALU | BPF_AND | BPF_K, ERRORS - 1),
            BPF_STMT(BPF_ALU | BPF_OR | BPF_K, SECCOMP_RET_ERRNO | ERRORS),
            BPF_STMT(BPF_RET | BPF_A, 0)};
        for (int i = 0; i < STEPS; i++) steps[4 + i] = random_step(&seed, STEPS - i);
        struct seccomp_data call = {.nr = SYS_getppid};
        for (int i = 0; i < 6; i++)
            call.args[i] = (uint64_t)rand_r(&seed) << 32 | rand_r(&seed) % 32;
        int expected = (int)(bpf_run(steps, COUNT(steps), &call) & SECCOMP_RET_DATA);
        pid_t child = fork();
        if (!child) {
            MUST(install_program(BY_SYSCALL, steps, COUNT(steps)) == 0);
            const __u64 *a = call.args;
            _exit(syscall(SYS_getppid, a[0], a[1], a[2], a[3], a[4], a[5]) != -1 ||
                  errno != expected);
        }
        int status;
        MUST(waitpid(child, &status, 0) == child);
        assert_int_equal(status, 0);
    }
}

static void a_broken_program_kills(void **state) {
    (void)state;
    const struct sock_filter broken[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 61), BPF_STMT(BPF_LD | BPF_MEM, BPF_MEMWORDS),
        BPF_STMT(BPF_ST, BPF_MEMWORDS), BPF_STMT(BPF_ALU | BPF_DIV | BPF_X, 0),
        BPF_STMT(BPF_JMP | BPF_JA, UINT32_MAX)};
    for (int i = 0; i < COUNT(broken); i++) {
        struct sock_filter steps[] = {broken[i], BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
        assert_int_equal(bpf_run(steps, 2, &(struct seccomp_data){0}), SECCOMP_RET_KILL);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_the_kernel),
                                       cmocka_unit_test(a_broken_program_kills)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
