// A removal rests on a standing assumption only with --trust-assumptions.
// DEFINE: %{opt} = kernel-opt --arch=sm_80 --register-source=estimate
// RUN: %{opt} %s --remove-redundant-sync | FileCheck %s --check-prefixes=CHECK,STRICT \
// RUN:   --implicit-check-not=barrier --implicit-check-not=nvvm.
// RUN: %{opt} %s --remove-redundant-sync --trust-assumptions -o %t.mlir
// RUN: FileCheck %s --implicit-check-not=barrier --implicit-check-not=nvvm. < %t.mlir
// RUN: %{opt} %t.mlir --remove-redundant-sync --trust-assumptions | diff %t.mlir -

!tile = memref<64xf32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  // The caller may reverse an array in place.
  // CHECK-LABEL: gpu.func @may_alias(
  // STRICT: gpu.barrier
  gpu.func @may_alias(%in: memref<?xf32>, %out: memref<?xf32>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c63 = arith.constant 63 : index
    %t = gpu.thread_id x
    %mirror = arith.subi %c63, %t : index
    %y = memref.load %in[%mirror] : memref<?xf32>
    gpu.barrier
    memref.store %y, %out[%t] : memref<?xf32>
    gpu.return
  }

  // A block with a second row has two threads for each element.
  // CHECK-LABEL: gpu.func @open_block(
  // STRICT: gpu.barrier
  gpu.func @open_block() workgroup(%tile: !tile) kernel
      attributes {known_grid_size = array<i32: 1, 1, 1>} {
    %one = arith.constant 1.0 : f32
    %t = gpu.thread_id x
    memref.store %one, %tile[%t] : !tile
    gpu.barrier
    %y = memref.load %tile[%t] : !tile
    %fresh = arith.addf %y, %y : f32
    gpu.printf "%f", %fresh : f32
    gpu.return
  }

  // Each thread of the grid has one element of both arrays.
  // CHECK-LABEL: gpu.func @element_wise(
  // CHECK: gpu.return
  gpu.func @element_wise(%in: memref<?xf32>, %out: memref<?xf32>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 8, 1, 1>} {
    %c64 = arith.constant 64 : index
    %t = gpu.thread_id x
    %b = gpu.block_id x
    %base = arith.muli %b, %c64 : index
    %i = arith.addi %base, %t : index
    %y = memref.load %in[%i] : memref<?xf32>
    gpu.barrier
    memref.store %y, %out[%i] : memref<?xf32>
    gpu.return
  }
}
