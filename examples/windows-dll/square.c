#include "registry.h"

static unsigned square(unsigned n) { return n * n; }

REGISTER(square);
