/* glibc scrambles the stack pointer and the frame pointer in a jmp_buf. A coroutine's stack that
 * only such a buffer leads to stays alive, also when the buffer has been copied, and so does a
 * block whose address was in the frame pointer. */
#undef _FORTIFY_SOURCE
#include "case.h"
#include <setjmp.h>
#include <ucontext.h>

enum { STACK_SIZE = 64 * KB, WAYS = 4 };

static sigjmp_buf scheduler, suspended, copies[WAYS], framed;
static volatile int way;
static uintptr_t stacks[WAYS], in_frame_pointer;

NOINLINE static void plant(void *volatile *slot) { *slot = new_block(); }

static void task(void) {
    void *volatile block;
    plant(&block);
    scrub();
    if (way == 0 && !_setjmp(suspended)) siglongjmp(scheduler, 1);
    if (way == 1 && !(setjmp)(suspended)) siglongjmp(scheduler, 1);
    if (way == 2 && !sigsetjmp(suspended, 0)) siglongjmp(scheduler, 1);
    if (way == 3 && !sigsetjmp(suspended, 1)) siglongjmp(scheduler, 1);
    retire_block(block, "a coroutine that setjmp suspended");
    siglongjmp(scheduler, 1);
}

NOINLINE static void start(void) {
    static ucontext_t context;
    MUST(getcontext(&context) == 0);
    context.uc_stack = (stack_t){.ss_sp = malloc(STACK_SIZE), .ss_size = STACK_SIZE};
    stacks[way] = hide(context.uc_stack.ss_sp);
    makecontext(&context, task, 0);
    if (!sigsetjmp(scheduler, 0)) setcontext(&context);
    memset(&context, 0, sizeof context);
    /* Only the two scrambled registers may lead to the stack. */
    for (int word = 2; word < 6; word++) suspended->__jmpbuf[word] = suspended->__jmpbuf[0] = 0;
    memcpy(copies[way], suspended, sizeof suspended);
    memset(suspended, 0, sizeof suspended);
}

void save_with_frame_pointer(sigjmp_buf buffer, uintptr_t hidden);
__asm__("save_with_frame_pointer:\n"
        "push %rbp; mov %rsi, %rbp; not %rbp; call *_setjmp@GOTPCREL(%rip); pop %rbp; ret");

NOINLINE static void hide_block(void) { in_frame_pointer = hide(new_block()); }

NOINLINE static void resume(void) {
    REQUIRE(!is_reclaimed(reveal(stacks[way])), "lost a stack held only by jmp_buf %d", way);
    if (!sigsetjmp(scheduler, 0)) siglongjmp(copies[way], 1);
    free_for_verdict(reveal(stacks[way]));
}

int main(void) {
    for (way = 0; way < WAYS; way++) start();
    hide_block();
    save_with_frame_pointer(framed, in_frame_pointer);
    collect_each_generation();
    for (way = 0; way < WAYS; way++) resume();
    retire_block(reveal(in_frame_pointer), "the frame pointer in a jmp_buf");
}
