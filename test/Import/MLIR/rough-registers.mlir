// The register figure of a kernel that cannot be lowered is a guess. It is
// marked, and fails no budget. Its shared memory is a count, and does.
// DEFINE: %{opt} = kernel-opt --analyze-occupancy --arch=sm_80 --block=1024 -allow-unregistered-dialect %s
// RUN: %{opt} --max-registers=1 --min-occupancy=100%% --report-format=json \
// RUN:   | jq -e '.kernels[0].resources | .registers_are_rough and .registers > 1'
// RUN: %exits 1 %{opt} --max-shared=256 2>&1 | grep budget-exceeded
// RUN: %exits 1 %{opt} --max-registers=16 --registers=40 2>&1 | grep budget-exceeded
// RUN: %{opt} --verify-sync 2>&1 | FileCheck %s

gpu.module @kernels {
  gpu.func @foreign(%data: memref<64xf32>) workgroup(%tile: memref<128xf32, 3>) kernel {
    %c0 = arith.constant 0 : index
    %row = vector.load %data[%c0] : memref<64xf32>, vector<64xf32>
    // CHECK: :[[#@LINE+1]]:5: remark: {{.*}}'other.op' is not a registered operation{{.*}}[sync-unknown]
    "other.op"(%tile, %row) : (memref<128xf32, 3>, vector<64xf32>) -> ()
    gpu.return
  }
}
