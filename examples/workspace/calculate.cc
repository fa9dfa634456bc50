// Applies every registered operation to a number.
#include <cstdio>
#include <cstdlib>

#include "calculator/registry.h"

int main(int argc, char** argv) {
  const int x = argc > 1 ? std::atoi(argv[1]) : 7;
  for (auto* op = calculator::Operation::First(); op; op = op->next) {
    std::printf("%s(%d) = %d\n", op->name, x, op->apply(x));
  }
}
