// Holds every form to the standard's rules, on Tenure's heap. It uses only what libstdc++ and
// libc++ name alike.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sys/resource.h>

#include "forms.h"
#include "tenure.h"

#pragma weak tenure_stats
extern "C" [[gnu::weak]] size_t own_calls;

#define MUST(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

constexpr size_t LARGE = 1 << 20, IMPOSSIBLE = SIZE_MAX / 4;

static size_t live_bytes() {
    tenure_statistics now;
    MUST(tenure_stats && tenure_stats(&now) == 0);
    return now.live_bytes;
}

static void allocates(const pairing &pair) {
    const size_t sizes[] = {0, 1, 700, LARGE};
    for (size_t size : sizes) {
        size_t before = live_bytes();
        void *first = pair.make(size), *second = pair.make(size);
        MUST(first && second && first != second);
        MUST(((uintptr_t)first | (uintptr_t)second) % (pair.is_aligned ? (size_t)WIDE : 16) == 0);
        memset(first, 1, size);
        MUST(size < LARGE || live_bytes() > before + LARGE);
        pair.drop(first, size);
        pair.drop(second, size);
        MUST(size < LARGE || live_bytes() < before + LARGE);
    }
    pair.drop(nullptr, 0);
}

struct refusal : std::bad_alloc {};
enum ending { BLOCK, NOTHING, BAD_ALLOC, REFUSAL };

static ending attempt(const pairing &pair, size_t size) {
    try {
        void *block = pair.make(size);
        pair.drop(block, size);
        return block ? BLOCK : NOTHING;
    } catch (const refusal &) {
        return REFUSAL;
    } catch (const std::bad_alloc &) {
        return BAD_ALLOC;
    }
}

static int handler_calls;

static void fails(const pairing &pair) {
    MUST(attempt(pair, IMPOSSIBLE) == (pair.is_nothrow ? NOTHING : BAD_ALLOC));
    // Over a wrapper the runtime does all the work, and some round this size up to 0.
    MUST(&own_calls || attempt(pair, SIZE_MAX) == (pair.is_nothrow ? NOTHING : BAD_ALLOC));

    handler_calls = 0;
    std::set_new_handler([] {
        if (++handler_calls == 3) std::set_new_handler(nullptr);
    });
    MUST(attempt(pair, IMPOSSIBLE) == (pair.is_nothrow ? NOTHING : BAD_ALLOC));
    MUST(handler_calls == 3);

    std::set_new_handler([] { throw refusal(); });
    MUST(attempt(pair, IMPOSSIBLE) == (pair.is_nothrow ? NOTHING : REFUSAL));
    std::set_new_handler(nullptr);
}

static void recovers(const pairing &pair) {
    static rlimit usual;
    MUST(getrlimit(RLIMIT_AS, &usual) == 0);
    const rlimit none = {0, usual.rlim_max};
    handler_calls = 0;
    std::set_new_handler([] { MUST(++handler_calls == 1 && setrlimit(RLIMIT_AS, &usual) == 0); });
    MUST(setrlimit(RLIMIT_AS, &none) == 0);
    MUST(!malloc(65536 * LARGE)); // makes the heap give up its spare addresses
    MUST(attempt(pair, 64 * LARGE) == BLOCK && handler_calls == 1);
    std::set_new_handler(nullptr);
}

extern "C" void run() {
    for (const pairing &pair : pairings) {
        allocates(pair);
        fails(pair);
        recovers(pair);
    }
    puts("done");
}
