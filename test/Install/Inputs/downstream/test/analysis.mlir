// The compiler's own pass gets the operations of a fault, although none has a
// location. So does a C program.
// RUN: mlir-opt --strip-debuginfo --mlir-print-debuginfo %s | downstream-opt --mark-faults | FileCheck %s
// RUN: c-client "$(cat %s)" arch=sm_90 | FileCheck %s --check-prefix=C
// RUN: not c-client "$(cat %s)" arch=sm_9O | grep "unknown architecture 'sm_9O'"
// C:      reverse on sm_90: fault, 256 shared bytes
// C-NEXT:   shared-race at memref.{{load|store}}
// C-NEXT: reverse_fixed on sm_90: proved, 256 shared bytes
// C:      "verdict": "proved"

!tile = memref<64xf32, 3>
gpu.module @kernels {
  // CHECK: gpu.func @reverse({{.*}}tile.verdict = "fault"
  // CHECK: memref.load {{[^{]*$}}
  // CHECK: memref.store {{.*}}tile.fault = "shared-race"
  // CHECK: memref.load {{.*}}tile.fault = "shared-race"
  // CHECK: memref.store {{[^{]*$}}
  gpu.func @reverse(%data: memref<64xf32>) workgroup(%tile: !tile) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %t = gpu.thread_id x
    %mirror = affine.apply affine_map<(t) -> (63 - t)>(%t)
    %v = memref.load %data[%t] : memref<64xf32>
    memref.store %v, %tile[%t] : !tile
    %w = memref.load %tile[%mirror] : !tile
    memref.store %w, %data[%t] : memref<64xf32>
    gpu.return
  }

  // CHECK: gpu.func @reverse_fixed({{.*}}tile.verdict = "proved"
  // CHECK-NOT: tile.fault
  gpu.func @reverse_fixed(%data: memref<64xf32>) workgroup(%tile: !tile) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %t = gpu.thread_id x
    %mirror = affine.apply affine_map<(t) -> (63 - t)>(%t)
    %v = memref.load %data[%t] : memref<64xf32>
    memref.store %v, %tile[%t] : !tile
    gpu.barrier
    %w = memref.load %tile[%mirror] : !tile
    memref.store %w, %data[%t] : memref<64xf32>
    gpu.return
  }
}
