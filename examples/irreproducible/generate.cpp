// Writes one line for each kernel that a list names.
#include <cstdio>
#include <fstream>
#include <list>
#include <map>
#include <string>
#include <string_view>

// The bug: this hashes the pointer, and not the name that it points to.
static std::size_t id_of(const std::string* kernel) {
  return std::hash<std::string_view>{}({reinterpret_cast<const char*>(&kernel), sizeof kernel});
}

int main(int argc, char** argv) {
  std::ifstream list(argc == 2 ? argv[1] : "");
  if (!list) {
    std::fputs("usage: generate LIST\n", stderr);
    return 2;
  }
  std::list<std::string> kernels;
  std::map<std::size_t, const std::string*> by_id;
  for (std::string name; list >> name;) {
    const std::string* kernel = &kernels.emplace_back(name);
    by_id[id_of(kernel)] = kernel;
  }
  for (const auto& [id, kernel] : by_id) {
    std::printf("KERNEL(%s)\n", kernel->c_str());
  }
}
