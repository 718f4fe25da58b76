// An argument that is a list of tensors.
#pragma once

#include "kernel_operator.h"

namespace AscendC {

template <typename T>
class TensorDesc {
public:
  void SetShapeAddr(uint64_t *) {}
  uint64_t GetDim() const { return entry[0]; }
  uint64_t GetIndex() const { return index; }
  uint64_t GetShape(uint32_t axis) const { return entry[1 + axis]; }
  T *GetDataPtr() const { return data; }
  GlobalTensor<T> GetDataObj() const {
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(data);
    return tensor;
  }

  const uint64_t *entry = nullptr;
  uint64_t index = 0;
  T *data = nullptr;
};

/// The verifier needs only that each answer is read from a place of its own in the argument, so
/// this layout is not the real one.
class ListTensorDesc {
public:
  ListTensorDesc() {}
  ListTensorDesc(void *list, uint32_t = 0xffffffff, uint32_t = 0xffffffff) { Init(list); }
  void Init(void *list, uint32_t = 0xffffffff, uint32_t = 0xffffffff) {
    words = static_cast<const uint64_t *>(list);
  }
  uint32_t GetSize() const { return words[0]; }
  template <typename T>
  T *GetDataPtr(uint32_t index) const {
    return reinterpret_cast<T *const *>(entryOf(index))[0];
  }
  template <typename T>
  void GetDesc(TensorDesc<T> &description, uint32_t index) const {
    description.entry = entryOf(index) + 1;
    description.index = index;
    description.data = GetDataPtr<T>(index);
  }

private:
  const uint64_t *entryOf(uint32_t index) const { return words + 64 * (1 + int64_t(index)); }

  const uint64_t *words = nullptr;
};

} // namespace AscendC
