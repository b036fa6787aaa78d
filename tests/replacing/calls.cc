// Calls every form, so that the program's replacements show which of them each one reaches.
#include <cstdint>
#include <cstdio>

#include "forms.h"

extern "C" void run() {
    for (const pairing &pair : pairings) {
        printf("pair %td\n", &pair - pairings);
        pair.drop(pair.make(1024), 1024);
        try {
            puts(pair.make(SIZE_MAX / 4) ? "block" : "null");
        } catch (const std::bad_alloc &) {
            puts("bad_alloc");
        }
    }
}
