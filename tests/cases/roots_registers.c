/* A running thread may hold the only copy of a pointer in any register, in any lane. */
#include "case.h"

static volatile int is_holding, may_let_go;

/* Moves the mailbox's block into a register by way of rax, spins, and moves it back. */
#define HOLDER(name, store, load)                                                              \
    static void *name(void *block) {                                                           \
        __asm__ volatile("xchg %%rax, %[mailbox]\n" store "\n"                                 \
                         "xor %%eax, %%eax\n"                                                  \
                         "movl $1, %[is_holding]\n"                                            \
                         "1: pause\n"                                                          \
                         "cmpl $0, %[may_let_go]\n"                                            \
                         "je 1b\n" load                                                        \
                         : "+a"(block), [mailbox] "+m"(mailbox), [is_holding] "=m"(is_holding) \
                         : [may_let_go] "m"(may_let_go)                                        \
                         : "r11", "xmm0", "xmm15", "cc", "memory");                            \
        retire_block(block, "a register, in " #name);                                          \
        return NULL;                                                                           \
    }

HOLDER(hold_in_r11, "mov %%rax, %%r11", "mov %%r11, %%rax")
HOLDER(hold_in_xmm15, "movq %%rax, %%xmm15", "movq %%xmm15, %%rax")
HOLDER(hold_in_top_of_ymm15, "vmovq %%rax, %%xmm15; vperm2f128 $8, %%ymm15, %%ymm15, %%ymm15",
       "vextractf128 $1, %%ymm15, %%xmm0; vmovq %%xmm0, %%rax; vzeroupper")
HOLDER(hold_in_top_of_zmm31,
       "mov $0x80, %%r11d; kmovw %%r11d, %%k1; vpbroadcastq %%rax, %%zmm31%{%%k1%}%{z%}",
       "valignq $7, %%zmm31, %%zmm31, %%zmm0; vmovq %%xmm0, %%rax; vzeroupper")

static void churn_beside(void *(*hold)(void *)) {
    is_holding = may_let_go = 0;
    post_block();
    pthread_t holder = start_thread(hold, NULL);
    while (!is_holding) usleep(100);
    scrub();
    churn(GARBAGE / 3);
    may_let_go = 1;
    join(holder);
}

int main(void) {
    churn_beside(hold_in_r11);
    churn_beside(hold_in_xmm15);
    if (__builtin_cpu_supports("avx")) churn_beside(hold_in_top_of_ymm15);
    if (__builtin_cpu_supports("avx512f")) churn_beside(hold_in_top_of_zmm31);
}
