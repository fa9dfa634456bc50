#include "calculator/registry.h"

namespace calculator {

static const Operation* first;

Operation::Operation(const char* name, int (*apply)(int))
    : name(name), apply(apply), next(first) {
  first = this;
}

const Operation* Operation::First() { return first; }

}  // namespace calculator
