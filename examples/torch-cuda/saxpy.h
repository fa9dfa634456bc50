#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

// Computes y = a * x + y on the device. The kernel needs none of torch's
// headers, which nvcc would compile again for each architecture.
cudaError_t launch_saxpy(float a, const float* x, float* y, std::int64_t count, cudaStream_t stream);
