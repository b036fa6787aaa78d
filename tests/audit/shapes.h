/* Frames of unusual shapes. Each calls the function that it is given. */
#ifndef TESTS_AUDIT_SHAPES_H
#define TESTS_AUDIT_SHAPES_H

#include <alloca.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

typedef void shape(void (*callee)(void));

static void *volatile shape_sink;

__attribute__((noinline)) static void plain_frame(void (*callee)(void)) {
    callee();
    shape_sink = NULL;
}

/* gcc finds the caller's frame through a pointer that it saves in this one. */
__attribute__((noinline)) static void realigned_frame(void (*callee)(void)) {
    _Alignas(64) char aligned[64];
    shape_sink = aligned;
    shape_sink = alloca(16 + (shape_sink == NULL));
    callee();
    shape_sink = NULL;
}

/* As in the loader's trampolines, the way back is in a register other than the frame pointer. */
shape register_frame;
__asm__(".pushsection .text; register_frame: .cfi_startproc;"
        "push %rbx; .cfi_def_cfa_offset 16; .cfi_offset rbx, -16;"
        "mov %rsp, %rbx; .cfi_def_cfa_register rbx; and $-64, %rsp; call *%rdi;"
        "mov %rbx, %rsp; pop %rbx; .cfi_def_cfa rsp, 8; ret; .cfi_endproc; .popsection");

static void (*volatile handler_callee)(void);

static void call_from_handler(int number) {
    (void)number;
    plain_frame(handler_callee);
}

static void signal_frame(void (*callee)(void)) {
    handler_callee = callee;
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = call_from_handler, .sa_flags = SA_ONSTACK},
              NULL);
    raise(SIGUSR2);
}

static void call_generated(const char *code, size_t size, void (*callee)(void)) {
    void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED || mprotect(memcpy(page, code, size), size, PROT_READ | PROT_EXEC))
        abort();
    ((shape *)page)(callee);
    munmap(page, size);
}

static void generated_frames(void (*callee)(void)) {
    /* Twice: push rbp; mov rbp, rsp; call the second, or rdi; pop rbp; ret */
    static const char code[] = "\x55\x48\x89\xe5\xe8\x02\0\0\0\x5d\xc3"
                               "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
    call_generated(code, sizeof code, callee);
}

static void generated_without_frame_pointer(void (*callee)(void)) {
    /* push rbp; push 7; push 7; mov rbp, rsp; call rdi; pop rbp, three times; ret */
    static const char code[] = "\x55\x6a\x07\x6a\x07\x48\x89\xe5\xff\xd7\x5d\x5d\x5d\xc3";
    call_generated(code, sizeof code, callee);
}

static shape *const shapes[] = {plain_frame,  realigned_frame,  register_frame,
                                signal_frame, generated_frames, generated_without_frame_pointer};

#endif
