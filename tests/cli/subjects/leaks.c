/* One site of each leak kind, each with a size of its own. The argument says how to end. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SITE __attribute__((noinline)) static void

struct node {
    void *payload;
    char name[32];
};

static void *volatile scratch;
static char *volatile inside;
static struct node *volatile registry;

__attribute__((noinline)) static void *xmalloc(size_t size) {
    void *block = malloc(size);
    if (!block) abort();
    return block;
}

__attribute__((always_inline)) static inline struct node *new_node(void) {
    return xmalloc(sizeof(struct node)); /* in new_node */
}

SITE lose_node(void) {
    struct node *node = new_node(); /* in lose_node */
    scratch = node;
    node->payload = calloc(1, 24);
    scratch = NULL;
}

SITE lose_buffers(void) {
    for (volatile int i = 0; i < 3; i++) scratch = malloc(1000);
    scratch = NULL;
}

SITE keep_interior(void) { inside = (char *)malloc(300) + 100; }

SITE keep_table(void) {
    registry = new_node();
    registry->payload = malloc(70000);
}

int main(int argc, char **argv) {
    const char *ending = argc > 1 ? argv[1] : "";
    lose_node();
    lose_buffers();
    keep_interior();
    keep_table();
    if (strcmp(ending, "_exit") == 0) _exit(3);
    if (strcmp(ending, "abort") == 0) abort();
    if (strcmp(ending, "term") == 0) raise(SIGTERM);
    if (strcmp(ending, "kill") == 0) raise(SIGKILL);
    if (strcmp(ending, "close") == 0) close(STDERR_FILENO);
    if (strcmp(ending, "fork") == 0 && fork() > 0) wait(NULL);
    if (strcmp(ending, "setuid") == 0) return setuid(65534);
    return 0;
}
