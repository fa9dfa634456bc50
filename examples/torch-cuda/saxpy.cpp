// Registers torch.ops.saxpy.saxpy. These headers compile faster than
// torch/extension.h.
#include <Python.h>

#include <ATen/core/Tensor.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

#include "saxpy.h"

namespace {

at::Tensor saxpy(double a, const at::Tensor& x, const at::Tensor& y) {
  TORCH_CHECK(x.sizes() == y.sizes() && x.device() == y.device(), "x and y must have one shape and device");
  if (!x.is_cuda()) {
    return y.add(x, a);
  }
  const c10::cuda::CUDAGuard guard(x.device());
  const at::Tensor input = x.contiguous();
  at::Tensor result = y.clone(at::MemoryFormat::Contiguous);
  C10_CUDA_CHECK(launch_saxpy(static_cast<float>(a), input.const_data_ptr<float>(), result.mutable_data_ptr<float>(),
                              result.numel(), c10::cuda::getCurrentCUDAStream()));
  return result;
}

}  // namespace

TORCH_LIBRARY(saxpy, library) { library.def("saxpy", &saxpy); }

// Importing the module is what registers the operator.
PyMODINIT_FUNC PyInit_saxpy() {
  static PyModuleDef module = {PyModuleDef_HEAD_INIT, "saxpy"};
  return PyModule_Create(&module);
}
