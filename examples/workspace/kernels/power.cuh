#pragma once

__host__ __device__ int Power(int base, int exponent);
