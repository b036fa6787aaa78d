// The same in C++.
#include <cstdlib>
#include <cstring>

extern "C" int which_copy() { return 2; }
extern "C" int copy_in_use() { return which_copy(); }

// Every allocator here makes operator new of its malloc, so the mismatch shows whose it is.
extern "C" void *trade(void *block) {
    operator delete(block);
    return operator new(100);
}

static void *const early = trade(strdup("text"));
