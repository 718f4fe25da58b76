// A memref's size comes from its type, or from the `gpu.alloc` behind it.
// RUN: not kernel-opt --verify-safety --arch=sm_90 -split-input-file %s 2>&1 | FileCheck %s

// CHECK: :[[#@LINE+5]]:{{.*}} [out-of-bounds]
gpu.module @kernels {
  gpu.func @tooShort(%out: memref<48xf32>, %value: f32) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %i = gpu.thread_id x
    memref.store %value, %out[%i] : memref<48xf32>
    gpu.return
  }
  gpu.func @longEnough(%out: memref<64xf32>, %value: f32) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %i = gpu.thread_id x
    memref.store %value, %out[%i] : memref<64xf32>
    gpu.return
  }
}

// -----

// CHECK: :[[#@LINE+5]]:{{.*}} [out-of-bounds]
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @allocatedShort(%out: memref<?xf32>, %value: f32) kernel {
      %i = gpu.thread_id x
      memref.store %value, %out[%i] : memref<?xf32>
      gpu.return
    }
    gpu.func @allocatedLong(%out: memref<?xf32>, %value: f32) kernel {
      %i = gpu.thread_id x
      memref.store %value, %out[%i] : memref<?xf32>
      gpu.return
    }
  }
  func.func @run(%value: f32) {
    %c1 = arith.constant 1 : index
    %c48 = arith.constant 48 : index
    %c64 = arith.constant 64 : index
    %short = gpu.alloc(%c48) : memref<?xf32>
    %long = gpu.alloc(%c64) : memref<?xf32>
    gpu.launch_func @kernels::@allocatedShort blocks in (%c1, %c1, %c1) threads in (%c64, %c1, %c1)
        args(%short : memref<?xf32>, %value : f32)
    gpu.launch_func @kernels::@allocatedLong blocks in (%c1, %c1, %c1) threads in (%c64, %c1, %c1)
        args(%long : memref<?xf32>, %value : f32)
    return
  }
}

// CHECK-LABEL: {{^}}tooShort
// CHECK: safety fault
// CHECK-LABEL: {{^}}longEnough
// CHECK: safety proved
// CHECK-NOT: holds at least
// CHECK-LABEL: {{^}}allocatedShort
// CHECK: safety fault
// CHECK-LABEL: {{^}}allocatedLong
// CHECK: safety proved
// CHECK-NOT: holds at least
