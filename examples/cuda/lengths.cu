#include "collatz.h"

namespace {

// The call into collatz.cu is what needs the device link.
__global__ void lengths_kernel(int* lengths, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) {
    lengths[i] = collatz_length(i + 1);
  }
}

}  // namespace

bool lengths_on_gpu(int* lengths, int count) {
  const size_t size = count * sizeof(int);
  int* device = nullptr;
  if (cudaMalloc(&device, size) != cudaSuccess) {
    return false;
  }
  constexpr int threads = 256;
  lengths_kernel<<<(count + threads - 1) / threads, threads>>>(device, count);
  const bool done = cudaGetLastError() == cudaSuccess &&
                    cudaMemcpy(lengths, device, size, cudaMemcpyDeviceToHost) == cudaSuccess;
  cudaFree(device);
  return done;
}
