/* misuse HOW [SIZE]: frees what it must not, or ends unseen. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

static char *volatile block, *volatile neighbour;
static _Alignas(16) char global[64];

static void make(size_t size) { block = malloc(size); }
static void first_free(void) { free(block); }
static void second_free(void) { free(block); }
static void move(void) {
    char *volatile moved = realloc(block, 1 << 24);
    (void)moved;
}

/* As Go ends a process, where the C library cannot see it. */
static void leave(int status) { __asm__ volatile("syscall" : : "a"(SYS_exit_group), "D"(status)); }

int main(int argc, char **argv) {
    const char *how = argv[1];
    if (strcmp(how, "handled") == 0) signal(SIGABRT, leave);
    size_t size = argc > 2 ? (size_t)atoi(argv[2]) : 100;
    for (int round = 0; strcmp(how, "late") == 0 && round < 30000; round++) {
        make(size);
        first_free();
    }
    make(size);
    if (strcmp(how, "unseen") == 0) leave(0);
    neighbour = malloc(size); /* so that the block cannot grow in place */
    if (strcmp(how, "inside") == 0)
        block += 16;
    else if (strcmp(how, "global") == 0)
        block = global + 16;
    else if (strcmp(how, "moved") == 0)
        move();
    else
        first_free();
    if (strcmp(how, "realloc") == 0) move();
    second_free();
    return 0;
}
