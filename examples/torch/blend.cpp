#include <torch/extension.h>

torch::Tensor blend(const torch::Tensor& from, const torch::Tensor& to, double weight) {
  TORCH_CHECK(from.sizes() == to.sizes(), "the tensors differ in shape");
  return from + (to - from) * weight;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
  module.def("blend", &blend, "The point that lies `weight` of the way from one tensor to another.");
}
