/* Leaks from a function whose name, and whose file's, would be markup or act on a terminal. */
#include <stdlib.h>

static void *volatile scratch;

#line 1 "</script><img src=x onerror=document.body.remove()>\033[2J.c"
__attribute__((noinline)) void lose(void) __asm__("\"<b>bold;name\"");

void lose(void) {
    scratch = malloc(99);
    scratch = NULL;
}

int main(void) {
    lose();
    return 0;
}
