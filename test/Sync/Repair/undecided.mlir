// Accesses that the verifier cannot tell apart are ordered, with a remark.
// DEFINE: %{opt} = kernel-opt --arch=sm_80 --register-source=estimate
// RUN: %{opt} %s --insert-sync -o %t.mlir 2> %t.log
// RUN: FileCheck %s --implicit-check-not=barrier --implicit-check-not=nvvm. < %t.mlir
// RUN: %{opt} %t.mlir --insert-sync | diff %t.mlir -
// RUN: FileCheck %s --check-prefix=LOG < %t.log

// LOG: remark: some accesses of 'gather' could not be told apart, and are ordered to be safe

!tile = memref<64xf32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  // Only the table says whether a thread reads the element of another.
  // CHECK-LABEL: gpu.func @gather(
  // CHECK: memref.store
  // CHECK: gpu.barrier
  // CHECK: memref.load {{.*}}workgroup
  gpu.func @gather(%out: memref<?xf32>, %table: memref<?xindex>) workgroup(%tile: !tile) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %t = gpu.thread_id x
    %x = memref.load %out[%t] : memref<?xf32>
    memref.store %x, %tile[%t] : !tile
    %from = memref.load %table[%t] : memref<?xindex>
    %y = memref.load %tile[%from] : !tile
    memref.store %y, %out[%t] : memref<?xf32>
    gpu.return
  }
}
