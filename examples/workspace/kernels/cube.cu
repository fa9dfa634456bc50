#include "calculator/registry.h"
#include "kernels/power.cuh"

__global__ void CubeKernel(int* x) { *x = Power(*x, 3); }

// Runs on the GPU if there is one, and otherwise on the host.
static int Cube(int x) {
  int* shared;
  if (cudaMallocManaged(&shared, sizeof x) != cudaSuccess) return Power(x, 3);
  *shared = x;
  CubeKernel<<<1, 1>>>(shared);
  const bool ran = cudaGetLastError() == cudaSuccess && cudaDeviceSynchronize() == cudaSuccess;
  const int result = ran ? *shared : Power(x, 3);
  cudaFree(shared);
  return result;
}

static const calculator::Operation cube("cube", Cube);
