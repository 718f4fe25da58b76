// Tensors whose addresses come from a list in global memory.
// RUN: %twins %s --kopt-arch=ascend910b --kopt-cores=2
#include "common.h"
#include "kernel_operator_list_tensor_intf.h"
// -----
KERNEL sum_of_all(GM_ADDR inputs, GM_ADDR y) {
  TPipe pipe;
  auto a = Local(pipe), sum = Local(pipe);
  ListTensorDesc list(inputs);
  for (uint32_t i = 0; i < list.GetSize(); ++i) {
    DataCopy(a, Own(list.GetDataPtr<uint8_t>(i)), TILE);
    Order<HardEvent::MTE2_V>(); // without: pipe-race
    Add(sum, sum, a, TILE);
    Order<HardEvent::V_MTE2>(); // without: pipe-race
  }
}
// -----
// Two entries may be one tensor, or overlap in any other way.
KERNEL one_of_them(GM_ADDR outputs, uint32_t which) {
  TPipe pipe;
  ListTensorDesc list(outputs);
  TensorDesc<uint8_t> tensor;
  list.GetDesc(tensor, which); // with which => GetBlockIdx(): unknown
  DataCopy(Own(tensor.GetDataPtr()), Local(pipe), TILE); // with Own => Global: core-race
}
