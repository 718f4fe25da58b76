// Declarations in the shape of PyTorch's.
#pragma once

#include <cstdint>
#include <vector>

namespace c10 {
struct IntArrayRef {
  const int64_t &operator[](size_t index) const;
  std::vector<int64_t> vec() const;
};
[[noreturn]] void fail();
} // namespace c10

namespace at {
struct TensorBase {
  TensorBase(const TensorBase &other);
  int64_t size(int64_t axis) const;
  c10::IntArrayRef sizes() const;
  int scalar_type() const;
  float *data_ptr() const;
};
struct Tensor : TensorBase {
  Tensor &operator=(const Tensor &other);
  const Tensor &resize_(int64_t size) const;
};
Tensor empty_like(const Tensor &other);
} // namespace at

#define TORCH_CHECK(condition)                                                 \
  if (__builtin_expect(static_cast<bool>(!(condition)), 0))                    \
  c10::fail()
#define DISPATCH(type, ...)                                                    \
  [&] {                                                                        \
    switch (type) {                                                            \
    case 0:                                                                    \
      return __VA_ARGS__();                                                    \
    default:                                                                   \
      c10::fail();                                                             \
    }                                                                          \
  }()
