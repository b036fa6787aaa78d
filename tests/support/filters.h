/* Seccomp filters, and the ways in which programs install them. */
#ifndef TESTS_SUPPORT_FILTERS_H
#define TESTS_SUPPORT_FILTERS_H

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "common.h"

enum route { BY_PRCTL, BY_SYSCALL, BY_SYSCALL_FOR_ALL, BY_INSTRUCTION };

static inline long install_program(enum route route, struct sock_filter *steps, int count) {
    struct sock_fprog program = {(unsigned short)count, steps};
    MUST(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    if (route == BY_PRCTL) return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
    if (route != BY_INSTRUCTION)
        return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                       route == BY_SYSCALL ? 0 : SECCOMP_FILTER_FLAG_TSYNC, &program);
    long result = SYS_seccomp;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"((long)SECCOMP_SET_MODE_FILTER), "S"(0L), "d"(&program)
                     : "rcx", "r11", "memory");
    return result;
}

static inline void install_list(enum route route, uint32_t listed, uint32_t others,
                                const int *calls, int count) {
    struct sock_filter steps[64] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0)};
    for (int i = 0; i < count; i++)
        steps[1 + i] =
            (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i], count - i, 0);
    steps[1 + count] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, others);
    steps[2 + count] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, listed);
    MUST(install_program(route, steps, count + 3) == 0);
}

/* The kernel refuses strict mode under a filter, such as a container's. */
static inline void skip_if_filtered(void) { skip_unless(status_number("Seccomp:") == 0); }

/* Kills for one call if the low half of an argument is `value`, or with `unless` if it is not. */
static inline void kill_for_argument(int call, int index, uint32_t value, bool unless) {
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
                 offsetof(struct seccomp_data, args) + index * sizeof(long)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, unless, !unless),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    MUST(install_program(BY_SYSCALL, steps, COUNT(steps)) == 0);
}

#define CALLS(...) (const int[]){__VA_ARGS__}, COUNT(((const int[]){__VA_ARGS__}))
#define ALLOW_ONLY(route, ...) \
    install_list(route, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS, CALLS(__VA_ARGS__))
#define KILL_FOR(route, ...) \
    install_list(route, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW, CALLS(__VA_ARGS__))

#endif
