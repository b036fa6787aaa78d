// Replaces the forms that SINGLE, ARRAYS and SIZED select, and prints each call.
#include <cstdio>
#include <cstdlib>
#include <new>

[[maybe_unused]] static void *make(const char *form, size_t size, std::align_val_t alignment = {}) {
    printf("own %s %zu %zu\n", form, size, (size_t)alignment);
    void *block = size > 1 << 20 ? nullptr : aligned_alloc(256, size);
    return block ? block : throw std::bad_alloc();
}

static void drop(const char *form, void *block, size_t size, std::align_val_t alignment = {}) {
    printf("own %s %zu %zu\n", form, size, (size_t)alignment);
    free(block);
}

using wide = std::align_val_t;

#ifdef SINGLE
void *operator new(size_t size) { return make("new", size); }
void *operator new(size_t size, wide to) { return make("new", size, to); }
void operator delete(void *block) noexcept { drop("delete", block, 0); }
void operator delete(void *block, wide to) noexcept { drop("delete", block, 0, to); }
#endif

#ifdef ARRAYS
void *operator new[](size_t size) { return make("new[]", size); }
void *operator new[](size_t size, wide to) { return make("new[]", size, to); }
void operator delete[](void *block) noexcept { drop("delete[]", block, 0); }
void operator delete[](void *block, wide to) noexcept { drop("delete[]", block, 0, to); }
#endif

#ifdef SIZED
void operator delete(void *block, size_t size) noexcept { drop("delete", block, size); }
void operator delete(void *block, size_t size, wide to) noexcept {
    drop("delete", block, size, to);
}
#endif
