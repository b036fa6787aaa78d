/* A library that is built with several sizes of frame, and otherwise the same code. */
#include <stdlib.h>

#ifndef FRAME_BYTES
#define FRAME_BYTES 4000
#endif

void lose_block(void);

void lose_block(void) {
    void *volatile frame[FRAME_BYTES / sizeof(void *)];
    frame[0] = malloc(sizeof frame);
    frame[0] = frame[1] = NULL; // NOLINT(clang-analyzer-unix.Malloc)
}
