/* A __thread variable of a library that was loaded later keeps its block alive, in every thread. */
#include "case.h"
#include "plugin.h"

static void *plugin;

NOINLINE static void plant(void) { *plugin_call(plugin, "plugin_thread_slot") = take_block(); }

static void check(const char *root) {
    retire_block(*plugin_call(plugin, "plugin_thread_slot"), root);
}

static void *hold(void *unused) {
    plant();
    park();
    check("another thread's dynamic TLS");
    return unused;
}

int main(void) {
    plugin = plugin_open();
    post_block();
    plant();
    pthread_t holder = start_holder(hold);
    scrub();
    churn(GARBAGE);
    release(holder);
    check("the main thread's dynamic TLS");
}
