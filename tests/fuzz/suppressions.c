#include "cli/findings/suppressions.h"
#include "fuzzer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct suppressions all = {0};
    char *problem = suppressions_parse(&all, "file", (const char *)data, size);
    assert(!problem || strncmp(problem, "file:", strlen("file:")) == 0);
    for (size_t i = 0; !problem && i < all.count; i++) {
        const struct suppression *entry = &all.entries[i];
        assert(*entry->name && entry->line && entry->rule_count);
        for (size_t j = 0; j < entry->rule_count; j++)
            assert((entry->rules[j].type == RULE_GAP) == !entry->rules[j].pattern);
    }
    free(problem);
    suppressions_free(&all);
    return 0;
}
