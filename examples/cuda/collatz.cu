#include "collatz.h"

ANYWHERE int collatz_length(std::uint64_t n) {
  int steps = 0;
  for (; n > 1; ++steps) {
    n = n % 2 == 0 ? n / 2 : 3 * n + 1;
  }
  return steps;
}
