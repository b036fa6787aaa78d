/* Keeps a scattered tenth of its small blocks, locks a few, and has the rest merged. With
 * an argument it then reads them all, which adds each merged page to its RSS. With a second it then
 * prints a line and waits for one. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { BLOCKS = 100000, BLOCK_BYTES = 200, LOCKED_BLOCKS = 200, LARGE_BYTES = 1 << 20 };

__attribute__((weak)) int tenure_compact(void);

static char *volatile blocks[BLOCKS], *volatile large;

int main(int argc, char **argv) {
    (void)argv;
    large = memset(malloc(LARGE_BYTES), 1, LARGE_BYTES);
    for (int i = 0; i < BLOCKS; i++) blocks[i] = memset(malloc(BLOCK_BYTES), 1, BLOCK_BYTES);
    for (int i = 0; i < LOCKED_BLOCKS; i++) mlock(blocks[BLOCKS - 1 - i], BLOCK_BYTES);
    for (int i = 0; i < BLOCKS; i++) {
        if (i % 10 == (i / 10 * 7 + i / 100) % 10) continue;
        free(blocks[i]);
        blocks[i] = NULL;
    }
    if (tenure_compact() != 0) return 1;
    for (int i = 0; argc > 1 && i < BLOCKS; i++)
        if (blocks[i] && *blocks[i] != 1) return 1;
    if (argc > 2 && puts("merged") != EOF && fflush(stdout) == 0) getchar();
    return 0;
}
