/* Written for LeakSanitizer, and not linked with it. Prints what each check finds. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define WEAK __attribute__((weak))
WEAK void __lsan_disable(void), __lsan_enable(void), __lsan_ignore_object(const void *);
WEAK void __lsan_register_root_region(const void *, size_t);
WEAK void __lsan_unregister_root_region(const void *, size_t), __lsan_do_leak_check(void);
WEAK int __lsan_do_recoverable_leak_check(void);
const char *__lsan_default_suppressions(void);

const char *__lsan_default_suppressions(void) { return "# known\nleak:lose_known\n"; }

static void *volatile sink;
static uintptr_t disguised;

static void lose_known(void) { sink = malloc(100); }
static void lose_listed(void) { sink = malloc(200); }
static void lose_really(void) { sink = malloc(400); }

static void ignore_some(void) {
    void **holder = malloc(32);
    holder[1] = malloc(33);
    __lsan_ignore_object(holder + 2);
    __lsan_disable();
    __lsan_disable();
    __lsan_enable();
    sink = malloc(34);
    __lsan_enable();
}

/* A block that is itself lost can be a region of roots. */
static void keep_in_region(void) {
    void **region = malloc(1 << 20);
    region[5] = malloc(35);
    __lsan_register_root_region(region, 1 << 20);
    disguised = ~(uintptr_t)region;
}

static void give_up_region(void) { __lsan_unregister_root_region((void *)~disguised, 1 << 20); }

static void check(void (*step)(void)) {
    step();
    sink = NULL;
    printf("%d", __lsan_do_recoverable_leak_check());
    fflush(stdout);
}

int main(int argc, char **argv) {
    (void)argv;
    check(ignore_some);
    check(keep_in_region);
    if (argc > 1) {
        __lsan_do_leak_check();
        check(give_up_region);
        __lsan_do_leak_check();
    }
    check(lose_known);
    check(lose_listed);
    check(lose_really);
    puts("");
    return 0;
}
