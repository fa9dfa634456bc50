#include "kernels/power.cuh"

__host__ __device__ int Power(int base, int exponent) {
  int result = 1;
  while (exponent-- > 0) result *= base;
  return result;
}
