// Leaks from pairs of functions that share a bare name. An argument adds the second of each pair.
#include <cstdlib>
#include <functional>

#define NOINLINE __attribute__((noinline))
#define INLINE __attribute__((always_inline))

static void *volatile sink;

namespace {
struct Known {
    static INLINE void run() { sink = malloc(10); }
};
struct Fresh {
    static INLINE void run() { sink = malloc(1000); }
};
} // namespace

NOINLINE void call(const std::function<void()> &function) { function(); }

NOINLINE void known() {
    Known::run();
    call([] { sink = malloc(20), sink = nullptr; });
}

NOINLINE void fresh() {
    Fresh::run();
    call([] { sink = malloc(2000), sink = nullptr; });
}

int main(int count, char **) {
    []() INLINE { sink = malloc(30); }();
    known();
    if (count > 1) {
        []() INLINE { sink = malloc(4000); }();
        fresh();
    }
    sink = nullptr;
}
