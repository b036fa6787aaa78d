/* growing OLD FRESH: leaks so many blocks from each of two functions. PADDING moves every line. */
#include <stdlib.h>

static void *volatile sink;

#ifdef PADDING
#line 500
int padding(int number) { return number * 3; }
#endif

static void lose_old(void) { sink = malloc(100); }

static void lose_fresh(void) { sink = malloc(100); }

int main(int argc, char **argv) {
    for (int left = atoi(argv[1]); left--;) lose_old();
    lose_old();
    for (int left = argc > 2 ? atoi(argv[2]) : 0; left--;) lose_fresh();
    sink = NULL;
    return 0;
}
