#include "saxpy.h"

namespace {

__global__ void saxpy_kernel(float a, const float* x, float* y, std::int64_t count) {
  const std::int64_t i = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) {
    y[i] += a * x[i];
  }
}

}  // namespace

cudaError_t launch_saxpy(float a, const float* x, float* y, std::int64_t count, cudaStream_t stream) {
  constexpr int threads = 256;
  if (count > 0) {
    saxpy_kernel<<<(count + threads - 1) / threads, threads, 0, stream>>>(a, x, y, count);
  }
  return cudaGetLastError();
}
