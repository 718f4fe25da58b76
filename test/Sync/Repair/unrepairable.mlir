// A kernel that no synchronisation can mend is left whole, and its neighbour is repaired.
// DEFINE: %{opt} = kernel-opt --arch=sm_80 --register-source=estimate
// RUN: %exits 1 %{opt} %s --insert-sync > %t.mlir 2> %t.log
// RUN: FileCheck %s --implicit-check-not=barrier --implicit-check-not=nvvm. < %t.mlir
// RUN: FileCheck %s --check-prefix=LOG < %t.log
// RUN: %exits 1 %{opt} %t.mlir --insert-sync > %t.again
// RUN: diff %t.mlir %t.again

// LOG-DAG: remark: 'one_element' is left unchanged: {{.*}} [not-repaired]
// LOG-DAG: remark: 'between_blocks' is left unchanged: {{.*}} [not-repaired]
// LOG-DAG: error: {{.*}} [shared-race]
// LOG-DAG: error: {{.*}} [global-race]
// LOG-DAG: note: give each thread its own element, or use an atomic
// LOG-DAG: note: write to a separate array, or split the kernel in two

!tile = memref<64xf32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  // Not even the read, which a barrier would order, gets one.
  // CHECK-LABEL: gpu.func @one_element(
  // CHECK: gpu.return
  gpu.func @one_element(%out: memref<?xf32>) workgroup(%tile: !tile) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %t = gpu.thread_id x
    %x = memref.load %out[%t] : memref<?xf32>
    memref.store %x, %tile[%c0] : !tile
    %y = memref.load %tile[%c0] : !tile
    memref.store %y, %out[%t] : memref<?xf32>
    gpu.return
  }

  // CHECK-LABEL: gpu.func @neighbour(
  // CHECK: memref.store
  // CHECK-NEXT: gpu.barrier
  gpu.func @neighbour(%out: memref<?xf32>) workgroup(%tile: !tile) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c63 = arith.constant 63 : index
    %t = gpu.thread_id x
    %mirror = arith.subi %c63, %t : index
    %x = memref.load %out[%t] : memref<?xf32>
    memref.store %x, %tile[%t] : !tile
    %y = memref.load %tile[%mirror] : !tile
    memref.store %y, %out[%t] : memref<?xf32>
    gpu.return
  }

  // CHECK-LABEL: gpu.func @between_blocks(
  // CHECK: gpu.return
  gpu.func @between_blocks(%out: memref<?xf32>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 2, 1, 1>} {
    %one = arith.constant 1.0 : f32
    %t = gpu.thread_id x
    %x = memref.load %out[%t] : memref<?xf32>
    %sum = arith.addf %x, %one : f32
    memref.store %sum, %out[%t] : memref<?xf32>
    gpu.return
  }
}
