#include "tensor.h"

#define DEFINE_ROTATE(T)                           \
  void rotate(const Tensor& x, long i, T* first) { \
    first[0] = x.data<T>()[i];                     \
    first[1] = x.data<T>()[i + 1];                 \
  }
FOR_EACH_TYPE(DEFINE_ROTATE)

long pairs(const Tensor& x) {
  AT_CHECK(x.size() % 2 == 0, "x must hold pairs");
  return x.size() / 2;
}

#define DEFINE_LAST(T) \
  void last(const Tensor& x, T* out) { *out = x.data<T>()[x.size() - 1]; }
FOR_EACH_TYPE(DEFINE_LAST)
