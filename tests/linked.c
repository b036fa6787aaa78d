/* A program that links the library and sets its own options. It prints the generation in which a
 * block of 5000 bytes is born, which shows both of them. */
#include <stdio.h>
#include <stdlib.h>
#include <tenure.h>

const char *tenure_options = "mode=collect:loh_threshold=4K";

int main(void) {
    void *block = calloc(1, 5000);
    printf("%d\n", tenure_generation(block));
    free(block);
}
