/* Memory freed in one size is reused for the next. Each phase holds 96 MB in blocks
 * of a single size, so the peak must stay below two phases' worth. */
#include "case.h"

enum { PHASE_MB = 96, LIMIT_MB = 180 };

static void run_phase(size_t size) {
    void **list = NULL, **node;
    for (size_t total = 0; total < PHASE_MB * MB; total += size) {
        node = touched(size);
        *node = list;
        list = node;
    }
    while ((node = list)) {
        list = *node;
        free(node);
    }
}

int main(void) {
    const size_t sizes[] = {160, 1000, 6 * KB, 48 * KB, MB, 12 * MB, 400};
    for (int i = 0; i < COUNT(sizes); i++) {
        run_phase(sizes[i]);
        REQUIRE_MEMORY(peak_rss_mb() < LIMIT_MB, "%ld MB resident for %d MB in blocks of %zu",
                       peak_rss_mb(), PHASE_MB, sizes[i]);
    }
}
