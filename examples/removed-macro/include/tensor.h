// As much of a tensor library as the example needs.
#pragma once

#define TORCH_CHECK(condition, message) \
  if (!(condition)) throw message

struct Tensor {
  long size() const;
  template <class T>
  T* data_ptr() const;
  template <class T>
  [[deprecated("Tensor.data<T>() is deprecated. Please use Tensor.data_ptr<T>() instead.")]] T* data() const;
};

#define FOR_EACH_TYPE(DO) \
  DO(char) DO(short) DO(int) DO(long) DO(unsigned char) DO(unsigned short) DO(unsigned) DO(float) DO(double)
