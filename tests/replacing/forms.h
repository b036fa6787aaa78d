// Each form of new, with each form of delete that may follow it.
#pragma once

#include <cstddef>
#include <new>

constexpr std::align_val_t WIDE{256};

struct pairing {
    bool is_aligned, is_nothrow;
    void *(*make)(size_t size);
    void (*drop)(void *block, size_t size);
};

// clang-format off
#define PAIR(is_aligned, is_nothrow, make, drop) \
    {is_aligned, is_nothrow, [](size_t size) { void *volatile block = make; return block; }, \
     [](void *block, [[maybe_unused]] size_t size) { drop; }}
#define PAIRS(NEW, DELETE) \
    PAIR(false, false, NEW(size), DELETE(block)), \
    PAIR(false, false, NEW(size), DELETE(block, size)), \
    PAIR(false, true, NEW(size, std::nothrow), DELETE(block, std::nothrow)), \
    PAIR(true, false, NEW(size, WIDE), DELETE(block, WIDE)), \
    PAIR(true, false, NEW(size, WIDE), DELETE(block, size, WIDE)), \
    PAIR(true, true, NEW(size, WIDE, std::nothrow), DELETE(block, WIDE, std::nothrow))
// clang-format on

static const pairing pairings[] = {PAIRS(operator new, operator delete),
                                   PAIRS(operator new[], operator delete[])};
