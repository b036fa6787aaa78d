/* Two functions leak from far down in the standard library. */
#include <map>
#include <string>
#include <vector>

using Index = std::map<std::string, std::vector<std::map<std::string, std::string>>>;

static void copy_for_reader(const Index &index) { new Index(index); }

static void copy_for_writer(const Index &index) { new Index(index); }

int main() {
    Index index{{"key", {{{"inner", std::string(776, 'x')}}}}};
    copy_for_reader(index);
    copy_for_writer(index);
}
