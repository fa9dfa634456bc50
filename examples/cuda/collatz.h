#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define ANYWHERE __host__ __device__
#else
#define ANYWHERE
#endif

// The number of Collatz steps from n to 1.
ANYWHERE int collatz_length(std::uint64_t n);

// Fills lengths[i] for the numbers 1 to count. Returns false without a GPU.
bool lengths_on_gpu(int* lengths, int count);
