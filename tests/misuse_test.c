/* A bad free or realloc stops the program with one exact line. */
#include "support/scenario.h"

#define DOUBLE_FREE "double free"
#define INTERIOR "not the start of a block"

enum { SMALL = 100, LARGE = 200 * KB, BIG = 100 * MB };

/* The scenario prints on standard output what must follow on standard error. */
static void expect(const char *function, const void *pointer, const char *fault) {
    char line[120];
    int length = snprintf(line, sizeof line, "tenure: %s(%p): %s\n", function, pointer, fault);
    MUST(write(STDOUT_FILENO, line, length) == length);
}

static void check_abort(const struct outcome *outcome) {
    assert_string_not_equal(outcome->output, "");
    assert_string_equal(outcome->errors, outcome->output);
    assert_true(WIFSIGNALED(outcome->status) && WTERMSIG(outcome->status) == SIGABRT);
}

static void bad_free(void *pointer, const char *fault) {
    expect("free", pointer, fault);
    free(pointer);
}

static void bad_realloc(void *pointer, const char *fault) {
    expect("realloc", pointer, fault);
    MUST(realloc(pointer, 1000));
}

static void *freed(size_t size) {
    void *volatile block = malloc(size);
    free(block);
    return block;
}

static char *inside(size_t size, size_t offset) { return (char *)malloc(size) + offset; }

static void free_tiny_twice(void) { bad_free(freed(1), DOUBLE_FREE); }
static void free_small_twice(void) { bad_free(freed(SMALL), DOUBLE_FREE); }
static void free_biggest_small_twice(void) { bad_free(freed(84999), DOUBLE_FREE); }
static void free_large_twice(void) { bad_free(freed(LARGE), DOUBLE_FREE); }
static void free_big_twice(void) { bad_free(freed(BIG), DOUBLE_FREE); }
static void realloc_freed_small(void) { bad_realloc(freed(SMALL), DOUBLE_FREE); }
static void realloc_freed_large(void) { bad_realloc(freed(LARGE), DOUBLE_FREE); }
static void free_inside_small(void) { bad_free(inside(SMALL, 16), INTERIOR); }
static void free_unaligned_small(void) { bad_free(inside(SMALL, 1), INTERIOR); }
static void free_inside_large(void) { bad_free(inside(LARGE, 16), INTERIOR); }
static void free_pages_inside_large(void) { bad_free(inside(LARGE, 128 * KB), INTERIOR); }
static void free_inside_big(void) { bad_free(inside(BIG, 64 * MB), INTERIOR); }
static void realloc_inside_small(void) { bad_realloc(inside(SMALL, 16), INTERIOR); }
static void realloc_inside_large(void) { bad_realloc(inside(LARGE, PAGE), INTERIOR); }

static void free_again_much_later(void) {
    static void *blocks[10000];
    for (int i = 0; i < COUNT(blocks); i++) blocks[i] = malloc(SMALL);
    for (int i = 0; i < COUNT(blocks); i += 2) free(blocks[i]);
    bad_free(blocks[100], DOUBLE_FREE);
}

static void free_again_after_a_collection(void) {
    void *volatile neighbour = malloc(SMALL), *block = freed(SMALL);
    MUST(neighbour && tenure_collect(OLDEST) == 0);
    bad_free(block, DOUBLE_FREE);
}

static void *free_again(void *block) {
    bad_free(block, DOUBLE_FREE);
    return NULL;
}

static void free_again_in_another_thread(void) { join(start_thread(free_again, freed(3000))); }

#define ALWAYS_CAUGHT(function) IN_EVERY_MODE(function, .check = check_abort)
#define CAUGHT_WHEN_COLLECTING(function) SCENARIO(function, COLLECT, .check = check_abort)

static const struct scenario scenarios[] = {
    ALWAYS_CAUGHT(free_tiny_twice),
    ALWAYS_CAUGHT(free_small_twice),
    ALWAYS_CAUGHT(free_biggest_small_twice),
    ALWAYS_CAUGHT(free_large_twice),
    ALWAYS_CAUGHT(free_big_twice),
    ALWAYS_CAUGHT(free_inside_large),
    ALWAYS_CAUGHT(free_pages_inside_large),
    ALWAYS_CAUGHT(free_inside_big),
    ALWAYS_CAUGHT(realloc_inside_large),
    ALWAYS_CAUGHT(realloc_freed_large),
    CAUGHT_WHEN_COLLECTING(realloc_freed_small),
    CAUGHT_WHEN_COLLECTING(free_inside_small),
    CAUGHT_WHEN_COLLECTING(free_unaligned_small),
    CAUGHT_WHEN_COLLECTING(realloc_inside_small),
    CAUGHT_WHEN_COLLECTING(free_again_much_later),
    CAUGHT_WHEN_COLLECTING(free_again_after_a_collection),
    CAUGHT_WHEN_COLLECTING(free_again_in_another_thread),
};

int main(int argc, char **argv) {
    (void)argc;
    return scenarios_main(scenarios, COUNT(scenarios), argv);
}
