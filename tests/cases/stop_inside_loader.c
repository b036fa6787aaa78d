/* A thread may be stopped while it holds the loader's locks, and may collect while it holds them.
 */
#include "case.h"
#include "plugin.h"
#include <link.h>

static int park_in_callback(struct dl_phdr_info *info, size_t size, void *unused) {
    (void)info, (void)size, (void)unused;
    collect(0);
    park();
    return 1;
}

static void *hold_loader_lock(void *unused) {
    dl_iterate_phdr(park_in_callback, NULL);
    return unused;
}

static void *load_and_unload(void *unused) {
    for (int round = 0; round < 200 || storm_is_young(); round++) {
        void *plugin = plugin_open();
        *plugin_call(plugin, "plugin_thread_slot") = new_block();
        check_block(*plugin_call(plugin, "plugin_thread_slot"),
                    "a library's thread-local variable");
        MUST(dlclose(plugin) == 0);
    }
    return unused;
}

int main(void) {
    pthread_t holder = start_holder(hold_loader_lock);
    churn(GARBAGE / 3);
    release(holder);

    start_storm();
    pthread_t other = start_thread(load_and_unload, NULL);
    load_and_unload(NULL);
    join(other);
    end_storm();
}
