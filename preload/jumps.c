/* glibc scrambles two of the registers that it saves in a jmp_buf: the stack pointer, which may be
 * all that leads to a coroutine's stack, and the frame pointer, which may hold anything. Plain
 * copies in the same buffer go wherever it goes, and last as long. */
#include "heap/space.h"
#include "os/cpu.h"
#include "os/next.h"
#include "os/process.h"

/* Any other address would only give away the key that it was scrambled with. */
static uintptr_t if_in_heap(uintptr_t word) {
    return space_contains(cpu_untagged(word)) ? word : 0;
}

ALWAYS_INLINE void copy_registers(const struct cpu_call *call) {
    if (process_options.mode == MODE_MANUAL) return;
    uintptr_t *words = call->registers[0];
    words[CPU_JUMP_SPARE_WORD] = if_in_heap(CPU_CALLER_FRAME().frame_pointer);
    words[CPU_JUMP_OTHER_SPARE_WORD] = if_in_heap((uintptr_t)call->stack);
}

CPU_DETOUR(setjmp) {
    copy_registers(call);
    return next_function(NEXT_setjmp);
}

CPU_DETOUR(_setjmp) {
    copy_registers(call);
    return next_function(NEXT__setjmp);
}

CPU_DETOUR(__sigsetjmp) {
    copy_registers(call);
    return next_function(NEXT___sigsetjmp);
}
