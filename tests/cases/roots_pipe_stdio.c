/* A pointer may enter a pipe through stdio, whose writes no wrapper sees, behind several pages of
 * other data, and the writing end may be gone before it is read. */
#include "case.h"

static char padding[3 * PAGE - 3];

NOINLINE static void plant(int fd) {
    char buffer[BUFSIZ];
    void *block = new_block();
    FILE *stream = fdopen(fd, "w");
    MUST(stream && setvbuf(stream, buffer, _IOFBF, sizeof buffer) == 0);
    MUST(fwrite(padding, sizeof padding, 1, stream) && fwrite(&block, sizeof block, 1, stream));
    MUST(fclose(stream) == 0);
}

int main(void) {
    int ends[2];
    MUST(pipe(ends) == 0);
    plant(ends[1]);
    scrub();
    churn(GARBAGE);

    void *block;
    MUST(read(ends[0], padding, sizeof padding) == sizeof padding);
    MUST(read(ends[0], &block, sizeof block) == sizeof block);
    retire_block(block, "a pointer that stdio wrote to a pipe");
}
