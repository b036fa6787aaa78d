/* The least that a process can do and still make its allocator start. */
#include <stdlib.h>

int main(void) {
    void *block = malloc(100);
    if (!block) return EXIT_FAILURE;
    free(block);
    return EXIT_SUCCESS;
}
