// Uses the rest of the malloc family, and prints what would show a change of allocator: who was
// called, and whose statistics moved.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <malloc.h>

#include "forms.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

extern "C" {
[[gnu::weak]] extern size_t own_calls;
[[gnu::weak]] void free_sized(void *, size_t), free_aligned_sized(void *, size_t, size_t);
[[gnu::weak]] void *mallocx(size_t, int), *rallocx(void *, size_t, int);
[[gnu::weak]] void sdallocx(void *, size_t, int);
[[gnu::weak]] size_t nallocx(size_t, int), sallocx(const void *, int);
}

constexpr size_t SIZE = 8192;

static size_t calls() { return &own_calls ? own_calls : 0; }

template <typename Make, typename Drop> static void show(const char *name, Make make, Drop drop) {
    size_t calls_before = calls(), used_before = mallinfo2().uordblks;
    void *block = memset(make(), 1, SIZE);
    bool is_counted = mallinfo2().uordblks >= used_before + SIZE;
    bool is_usable = malloc_usable_size(block) >= SIZE;
    drop(block);
    printf("%s: %zu calls, counted %d, usable %d\n", name, calls() - calls_before, is_counted,
           is_usable);
}

#define SHOW(make, drop) \
    show(                \
        #make " " #drop, [] { return make; }, [](void *block) { drop; })

// Without Tenure these may be missing, so a correct program cannot tell whether they were used.
static void use_optional_calls() {
    const int zeroed = 0x40, aligned = 8;
    for (int flags : {0, zeroed, aligned, zeroed | aligned}) {
        if (!mallocx) break;
        char *block = (char *)rallocx(mallocx(100, flags), SIZE, flags);
        if (nallocx(SIZE, flags) < SIZE || sallocx(block, flags) < SIZE ||
            (flags & zeroed && block[SIZE - 1]) || (flags & aligned && (size_t)block % 256))
            abort();
        free(block);
        sdallocx(malloc(SIZE), SIZE, 0);
    }
}

extern "C" void run() {
    SHOW(realloc(nullptr, SIZE), free(block));
    SHOW(calloc(1, SIZE), free(block));
    SHOW(reallocarray(malloc(100), 2, SIZE), free(block));
    SHOW(reallocarray(nullptr, 2, SIZE), free(block));
    SHOW(memalign(64, SIZE), free(block));
    SHOW(valloc(SIZE), free(block));
    SHOW(malloc(SIZE), free_sized ? free_sized(block, SIZE) : free(block));
    SHOW(aligned_alloc(64, SIZE),
         free_aligned_sized ? free_aligned_sized(block, 64, SIZE) : free(block));
    SHOW(({
             void *block;
             posix_memalign(&block, 64, SIZE) ? nullptr : block;
         }),
         free(block));
    if (&own_calls) SHOW(pvalloc(SIZE), free(block)); // jemalloc has none
    for (const pairing &pair : pairings)
        show(
            "new", [&] { return pair.make(SIZE); }, [&](void *block) { pair.drop(block, SIZE); });
    use_optional_calls();

    printf("mallopt %d\n", mallopt(M_MMAP_THRESHOLD, 2 << 20));
    void *large = malloc(4 << 20), *medium = malloc(1 << 20);
    printf("mapped apart %d\n", mallinfo().hblks);
    void *fence = malloc(1 << 20);
    free(large), free(medium);
    printf("trimmed %d\n", malloc_trim(0));
    free(fence);

    char *text;
    size_t length;
    FILE *usual = stderr, *stream = stderr = open_memstream(&text, &length);
    malloc_stats();
    malloc_info(0, stream);
    stderr = usual;
    fclose(stream);
    printf("glibc's reports %d %d\n", !!strstr(text, "max mmap"), !!strstr(text, "\"mprotect\""));
    free(text);
}
