// The shapes of PyTorch's tensors, with the least of its headers that shows them.
// REQUIRES: cuda
// RUN: kernel-cc --kopt-only --kopt-arch=sm_80 --kopt-checks=sync --kopt-report-format=json -I%S/Inputs %s 2>/dev/null \
// RUN:   | jq -r '.kernels[] | [.name, .sync.verdict, (.launches[0] | .expressions[]?.value, .arguments[]?.value, .facts[]?)] | join("; ")' \
// RUN:   | sort | FileCheck %s --match-full-lines
// RUN: kernel-cc --kopt-only --kopt-arch=sm_80 --kopt-checks=occupancy -I%S/Inputs '--kopt-kernel=rows<0>' \
// RUN:   '--kopt-assume=x.size(0) == 77' %s | grep 'grid 77'
#include <torch.h>
#include <vector>

template <int> __global__ void rows(float *out, int width, int pitch) {
  if (threadIdx.x < width) out[blockIdx.x * pitch + threadIdx.x] = blockIdx.x;
}

// CHECK: rows<0>; proved; x.size(0); x.size(1); x.size(1); x.size(1) <= 128
void dispatched(at::Tensor &x) {
  TORCH_CHECK(x.size(1) <= 128);
  at::Tensor other = at::empty_like(x);
  dim3 grid(x.size(0));
  DISPATCH(x.scalar_type(), [&] { rows<0><<<grid, 128>>>(other.data_ptr(), x.size(1), x.sizes()[1]); });
}

// CHECK: rows<1>; proved; 32; 32
// CHECK: rows<2>; proved; x.size(1); x.size(1)
static void byValue(at::Tensor copy, int pitch) { rows<2><<<8, 128>>>(copy.data_ptr(), copy.size(1), pitch); }
void inVectors(at::Tensor x) {
  std::vector<int64_t> shape{8, 32};
  rows<1><<<shape[0], 128>>>(x.data_ptr(), shape[1], 16 * shape.size());
  std::vector<int64_t> sizes = x.sizes().vec();
  byValue(x, sizes[1]);
}

// A copy shares the shape, and a vector's elements change through its pointer.
// CHECK: rows<3>; {{.*}}; x.size(1); x'2.size(1)
// CHECK: rows<4>; {{[a-z]+}}; 32; onHeap
void changed(at::Tensor x) {
  at::Tensor copy = x;
  int width = x.size(1);
  copy.resize_(3);
  rows<3><<<8, 128>>>(x.data_ptr(), width, x.size(1));
  std::vector<int64_t> shape{32};
  *shape.data() = 0;
  rows<4><<<8, 128>>>(x.data_ptr(), 32, shape[0]);
}

// Either tensor may be replaced, and `sizes()` is a view.
// CHECK: rows<5>; {{[a-z]+}}; x.size(1); x'{{[0-9]}}.size(1)
// CHECK: rows<6>; {{[a-z]+}}; 32
void replaced(at::Tensor x, at::Tensor y, bool first) {
  int width = x.size(1);
  (first ? x : y) = at::empty_like(y);
  rows<5><<<8, 128>>>(x.data_ptr(), width, x.size(1));
  c10::IntArrayRef sizes = x.sizes();
  x.resize_(3);
  rows<6><<<8, 128>>>(x.data_ptr(), 32, sizes[1]);
}
