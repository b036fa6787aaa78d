/* A buffer doubled up to 1 GB keeps its contents, and the copies it outgrew do not
 * stay resident. Shrinking it gives the tail back. */
#include "case.h"

/* Every page of the first 256 MB is written; the rest only sparsely, to save time. */
static size_t next(size_t at) { return at + (at < 256 * MB ? PAGE : MB); }

static void require_contents(const char *buffer, size_t size) {
    for (size_t at = 0; at < size; at = next(at))
        REQUIRE(*(const size_t *)(buffer + at) == at, "realloc lost the data at offset %zu", at);
}

int main(void) {
    char *buffer = NULL;
    size_t used = 0;
    for (long size = PAGE; size <= 1024 * MB; size *= 2) {
        buffer = realloc(buffer, size);
        REQUIRE(buffer, "realloc to %ld bytes failed", size);
        require_contents(buffer, used);
        for (; used < (size_t)size; used = next(used)) *(size_t *)(buffer + used) = used;
        REQUIRE_MEMORY(peak_rss_mb() < size / MB * 5 / 4 + 96,
                       "%ld MB resident for a buffer of %ld MB", peak_rss_mb(), size / MB);
    }
    buffer = realloc(buffer, MB);
    REQUIRE(buffer, "shrinking failed");
    require_contents(buffer, MB);
    REQUIRE_MEMORY(rss_mb() < 128, "%ld MB resident after shrinking to 1 MB", rss_mb());
    free(buffer);
}
