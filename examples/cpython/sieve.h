#pragma once

#include <cstddef>

std::size_t count_primes_below(std::size_t limit);
