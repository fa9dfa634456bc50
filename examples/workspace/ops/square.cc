#include "calculator/registry.h"

static const calculator::Operation square("square", [](int x) { return x * x; });
