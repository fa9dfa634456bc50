// The registry as a shared library with a C interface.
#include "calculator/registry.h"

#ifdef _WIN32
#define EXPORT extern "C" __declspec(dllexport)
#else
#define EXPORT extern "C"
#endif

EXPORT int apply_all(int x) {
  for (auto* op = calculator::Operation::First(); op; op = op->next) {
    x = op->apply(x);
  }
  return x;
}
