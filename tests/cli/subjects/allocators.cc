// Leaks through each allocator that valgrind has a name for.
#include <cstdlib>
#include <cstring>
#include <vector>

static void *volatile scratch;

namespace shop {
template <typename Item> struct Cart {
    __attribute__((noinline)) void fill(int count) { scratch = new std::vector<Item>(count); }
};
} // namespace shop

int main() {
    shop::Cart<int>().fill(100);
    scratch = new char[11];
    scratch = strdup("twelve bytes");
    scratch = realloc(scratch = nullptr, 14);
    scratch = realloc(malloc(1), 1500);
    scratch = aligned_alloc(64, 64);
    static void *aligned;
    if (posix_memalign(&aligned, 64, 17)) return 1;
    scratch = aligned = nullptr;
    return 0;
}
