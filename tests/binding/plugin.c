/* A plug-in that trades blocks with the C library from its constructor on, and with its host. */
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

int which_copy(void);
int copy_in_use(void);
void *trade(void *block);

/* The host has one too. */
int which_copy(void) { return 2; }
int copy_in_use(void) { return which_copy(); }

void *trade(void *block) {
    if (malloc_usable_size(block) < 5) abort();
    free(realloc(block, 5000));
    return calloc(1, 100);
}

__attribute__((constructor)) static void start(void) { free(trade(strdup("text"))); }
