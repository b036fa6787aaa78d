/* A library for cases to load. Its thread-local array is too big for the loader's static reserve,
 * so each thread's copy comes from malloc. */
#include "plugin.h"

static void *global_slot;
static __thread void *thread_slots[4096];

void **plugin_global_slot(void) { return &global_slot; }
void **plugin_thread_slot(void) { return &thread_slots[4000]; }
