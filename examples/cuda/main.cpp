#include <algorithm>
#include <cstdio>
#include <vector>

#include "collatz.h"

int main() {
  constexpr int count = 10000;
  std::vector<int> lengths(count);
  const bool on_gpu = lengths_on_gpu(lengths.data(), count);
  for (int i = 0; !on_gpu && i < count; ++i) {
    lengths[i] = collatz_length(i + 1);
  }
  const auto longest = std::max_element(lengths.begin(), lengths.end());
  std::printf("%td takes %d steps (found on the %s)\n", longest - lengths.begin() + 1, *longest,
              on_gpu ? "GPU" : "CPU");
}
