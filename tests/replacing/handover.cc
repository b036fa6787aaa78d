// With MAKER, a plug-in that makes objects. Otherwise the code that deletes them.
#include <cstdio>
#include <vector>

extern "C" std::vector<int> *make_numbers();

#ifdef MAKER
std::vector<int> *make_numbers() { return new std::vector<int>(100, 7); }
#else
extern "C" void run() {
    long sum = 0;
    for (int i = 0; i < 100000; i++) {
        std::vector<int> *numbers = make_numbers();
        sum += numbers->at(99);
        delete numbers;
    }
    printf("%ld\n", sum);
}
#endif
