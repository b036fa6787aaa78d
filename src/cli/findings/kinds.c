#include "cli/findings/kinds.h"

const char *const kind_keys[] = {"definite", "indirect", "possible", "reachable"};
const char *const kind_phrases[] = {"definitely lost", "indirectly lost", "possibly lost",
                                    "still reachable"};

static const char separators[] = ", \t";

static bool is_word(const char *text, size_t length, const char *word) {
    return strlen(word) == length && memcmp(text, word, length) == 0;
}

bool kinds_parse(const char *text, unsigned *set) {
    bool has_word = false;
    *set = 0;
    for (size_t length; *(text += strspn(text, separators)); text += length) {
        length = strcspn(text, separators);
        unsigned named = is_word(text, length, "all") ? KINDS_ALL : 0;
        for (int kind = 0; kind < LEAK_KIND_COUNT; kind++)
            if (is_word(text, length, kind_keys[kind])) named = 1U << kind;
        if (!named && !is_word(text, length, "none")) return false;
        *set |= named;
        has_word = true;
    }
    return has_word;
}

struct snapshot_amount amounts_sum(const struct snapshot_amount amounts[], unsigned set) {
    struct snapshot_amount sum = {0};
    for (int i = 0; set >> i; i++)
        if (set >> i & 1) amount_add(&sum, amounts[i]);
    return sum;
}
