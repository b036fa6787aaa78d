// Throws through frames that own memory, in several threads, and ends one with pthread_exit, which
// unwinds as well.
#include <pthread.h>

#include <future>
#include <iostream>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

struct alignas(256) Aligned {
    std::string text;
};

void descend(int depth, const std::string &path) {
    auto owned = std::make_unique<Aligned>(Aligned{path + std::string(100, 'x')});
    if (depth == 0) throw std::runtime_error(owned->text);
    descend(depth - 1, owned->text);
}

// The exceptions stay alive only through the C++ runtime's own pointers into them.
void catch_many_then_throw(int seed) {
    std::map<int, std::exception_ptr> caught;
    for (int i = 0; i < 4000; i++) {
        try {
            descend(i % 12, std::to_string(seed * i));
        } catch (const std::runtime_error &) {
            caught[i * seed % 501] = std::current_exception();
        }
    }
    size_t total = 0;
    for (const auto &entry : caught) {
        try {
            std::rethrow_exception(entry.second);
        } catch (const std::runtime_error &error) {
            total += std::string(error.what()).size();
        }
    }
    throw std::length_error(std::to_string(total));
}

void *exit_through_a_destructor(void *result) {
    std::shared_ptr<void> guard(nullptr, [](void *) { std::cout << "unwound\n"; });
    pthread_exit(result);
}

} // namespace

int main() {
    std::vector<std::future<void>> results;
    for (int seed = 1; seed <= 3; seed++)
        results.push_back(std::async(std::launch::async, catch_many_then_throw, seed));
    for (auto &result : results) {
        try {
            result.get();
        } catch (const std::length_error &error) {
            std::cout << error.what() << '\n';
        }
    }
    pthread_t thread;
    if (pthread_create(&thread, nullptr, exit_through_a_destructor, nullptr) != 0) return 1;
    return pthread_join(thread, nullptr);
}
