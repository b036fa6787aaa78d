/* A library's variables keep blocks alive from the moment it is loaded, and its memory is left
 * alone once it is unloaded, whenever collections come. */
#include "case.h"
#include "plugin.h"

NOINLINE static void plant(void **slot) { *slot = new_block(); }

int main(void) {
    start_storm();
    for (int round = 0; round < 100 || storm_is_young(); round++) {
        void *plugin = plugin_open();
        void **slot = plugin_call(plugin, "plugin_global_slot");
        REQUIRE(!*slot, "the library was not unloaded");
        plant(slot);
        scrub();
        collect(0);
        retire_block(*slot, "a variable of a library that was just loaded");
        MUST(dlclose(plugin) == 0);
    }
    end_storm();
}
