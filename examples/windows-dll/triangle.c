#include "registry.h"

static unsigned triangle(unsigned n) { return n * (n + 1) / 2; }

REGISTER(triangle);
