/* shapes SHAPE COUNT: allocates so many times, some calls below a frame of that shape. */
#include "../../audit/shapes.h"

static int count;

__attribute__((noinline)) static void descend(int depth) {
    if (depth) descend(depth - 1);
    for (int left = depth ? 0 : count; left--;) {
        void *volatile block = malloc(24);
        free(block);
    }
    shape_sink = NULL;
}

static void work(void) { descend(8); }

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    count = atoi(argv[2]);
    shapes[atoi(argv[1])](work);
    return 0;
}
