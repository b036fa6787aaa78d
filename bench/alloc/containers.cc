// bench-alloc-cxx NAME runs one allocator-bound C++ workload. Without a name it lists them. It is
// a program of its own so that the C workloads do not load the C++ library.
#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

extern "C" {
#include "workloads.h"
}

namespace {

std::string random_text(uint64_t &random, const shape &shape) {
    size_t length = random_size(&random, shape.least, shape.most);
    return std::string(length, static_cast<char>('a' + length % 26));
}

// A table of strings, in which a key that is drawn again is erased.
template <typename Map> uint64_t toggle_keys(shape shape) {
    Map table;
    uint64_t random = 1, checksum = 0;
    for (size_t i = 0; i < shape.operations; i++) {
        auto [entry, is_new] = table.try_emplace(random_below(&random, 2 * shape.live));
        if (is_new) {
            entry->second = random_text(random, shape);
        } else {
            checksum = checksum_add(checksum, entry->second.size() + entry->second.front());
            table.erase(entry);
        }
    }
    return checksum;
}

// Rows of strings grow a field at a time, and are joined into lines.
uint64_t join_rows(shape shape) {
    std::vector<std::vector<std::string>> rows(shape.live);
    uint64_t random = 1, checksum = 0;
    for (size_t done = 0; done < shape.operations;) {
        std::vector<std::string> row;
        size_t fields = random_between(&random, 1, 12);
        while (row.size() < fields) row.push_back(random_text(random, shape));
        rows[random_below(&random, shape.live)].swap(row);
        std::string line;
        for (const std::string &field : row) line += field + ',';
        if (!line.empty()) checksum = checksum_add(checksum, line.size() + line[line.size() / 2]);
        done += fields;
    }
    return checksum;
}

// Versions of documents share their text, which goes when its last version does.
uint64_t share_texts(shape shape) {
    struct version {
        uint64_t number;
        std::shared_ptr<const std::string> text;
    };
    std::vector<std::shared_ptr<version>> versions(shape.live);
    uint64_t random = 1, checksum = 0;
    for (size_t i = 0; i < shape.operations; i++) {
        std::shared_ptr<version> parent = versions[random_below(&random, shape.live)];
        auto text = parent && i % 2 ? parent->text
                                    : std::make_shared<std::string>(random_text(random, shape));
        if (parent) checksum = checksum_add(checksum, parent->number + parent->text->size());
        versions[random_below(&random, shape.live)] =
            std::make_shared<version>(version{i, std::move(text)});
    }
    return checksum;
}

struct message {
    virtual ~message() = default;
    virtual uint64_t digest() const = 0;
};

// The virtual destructor passes each one's size to operator delete.
template <size_t Words> struct numbers final : message {
    explicit numbers(uint64_t stamp) : words{stamp} {}
    uint64_t digest() const override { return words[0] + Words; }
    uint64_t words[Words];
};

std::unique_ptr<message> new_message(size_t size, uint64_t stamp) {
    if (size <= 24) return std::make_unique<numbers<2>>(stamp);
    if (size <= 48) return std::make_unique<numbers<5>>(stamp);
    if (size <= 112) return std::make_unique<numbers<13>>(stamp);
    return std::make_unique<numbers<40>>(stamp);
}

using batch = std::vector<std::unique_ptr<message>>;

// A bounded queue between two threads.
class mailbox {
  public:
    void send(batch messages) {
        std::unique_lock lock(mutex);
        changed.wait(lock, [this] { return batches.size() < capacity; });
        batches.push_back(std::move(messages));
        changed.notify_one();
    }

    batch receive() {
        std::unique_lock lock(mutex);
        changed.wait(lock, [this] { return !batches.empty(); });
        batch messages = std::move(batches.front());
        batches.pop_front();
        changed.notify_one();
        return messages;
    }

  private:
    static constexpr size_t capacity = 4;
    std::mutex mutex;
    std::condition_variable changed;
    std::deque<batch> batches;
};

// One thread makes messages, `live` to a batch, and another deletes them.
uint64_t pass_messages(shape shape) {
    mailbox mailbox;
    std::thread sender([&mailbox, shape] {
        uint64_t random = 1;
        for (size_t done = 0; done < shape.operations;) {
            batch messages(shape.live);
            for (auto &message : messages)
                message = new_message(random_size(&random, shape.least, shape.most), done++);
            mailbox.send(std::move(messages));
        }
    });
    uint64_t checksum = 0;
    for (size_t done = 0; done < shape.operations; done += shape.live)
        for (const auto &message : mailbox.receive())
            checksum = checksum_add(checksum, message->digest());
    sender.join();
    return checksum;
}

using ordered = std::map<size_t, std::string>;
using hashed = std::unordered_map<size_t, std::string>;

const workload workloads[] = {
    {"cxx-map-small", toggle_keys<ordered>, {100, 16, 128, 2500000}},
    {"cxx-map-large", toggle_keys<ordered>, {20000, 16, 512, 1000000}},
    {"cxx-unordered-map-small", toggle_keys<hashed>, {500, 16, 128, 4000000}},
    {"cxx-unordered-map-large", toggle_keys<hashed>, {100000, 16, 512, 1500000}},
    {"cxx-string-vectors-small", join_rows, {100, 8, 64, 2000000}},
    {"cxx-string-vectors-large", join_rows, {20000, 8, 512, 1000000}},
    {"cxx-shared-ptr-small", share_texts, {500, 16, 128, 4000000}},
    {"cxx-shared-ptr-large", share_texts, {100000, 16, 512, 1500000}},
    {"cxx-sized-delete-small", pass_messages, {1000, 16, 112, 6000000}},
    {"cxx-sized-delete-large", pass_messages, {20000, 16, 328, 4000000}},
};

} // namespace

int main(int argc, char **argv) {
    const workload *chosen = CHOOSE_WORKLOAD(argc, argv, workloads);
    checksum_print(chosen->run(chosen->shape));
    return EXIT_SUCCESS;
}
