#pragma once

namespace calculator {

// Defining an Operation at namespace scope registers it.
struct Operation {
  Operation(const char* name, int (*apply)(int));
  static const Operation* First();

  const char* name;
  int (*apply)(int);
  const Operation* next;
};

}  // namespace calculator
