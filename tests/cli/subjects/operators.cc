// Leaks through each form of operator new.
#include <new>

static void *volatile scratch;

int main() {
    const std::align_val_t wide{64};
    scratch = operator new(101);
    scratch = operator new[](102);
    scratch = operator new(103, std::nothrow);
    scratch = operator new[](104, std::nothrow);
    scratch = operator new(105, wide);
    scratch = operator new[](106, wide);
    scratch = operator new(107, wide, std::nothrow);
    scratch = operator new[](108, wide, std::nothrow);
    scratch = nullptr;
    return 0;
}
