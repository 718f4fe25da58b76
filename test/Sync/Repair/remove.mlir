// Which barriers are removed, weakened and kept.
// DEFINE: %{opt} = kernel-opt --arch=sm_80 --register-source=estimate
// RUN: %{opt} %s --remove-redundant-sync -o %t.mlir 2> %t.log
// RUN: FileCheck %s --implicit-check-not=barrier --implicit-check-not=nvvm. < %t.mlir
// RUN: FileCheck %s --check-prefix=LOG < %t.log
// RUN: %{opt} %t.mlir --remove-redundant-sync | diff %t.mlir -
// RUN: %{opt} %t.mlir --insert-sync | diff %t.mlir -

// LOG: remark: removed this barrier [redundant-sync]
// LOG: remark: weakened this barrier to a warp barrier [redundant-sync]

!tile = memref<64xf32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  // CHECK-LABEL: gpu.func @own_element(
  // CHECK: gpu.return
  gpu.func @own_element(%out: memref<?xf32>) workgroup(%tile: !tile) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %t = gpu.thread_id x
    %x = memref.load %out[%t] : memref<?xf32>
    memref.store %x, %tile[%t] : !tile
    gpu.barrier
    %y = memref.load %tile[%t] : !tile
    memref.store %y, %out[%t] : memref<?xf32>
    gpu.return
  }

  // CHECK-LABEL: gpu.func @within_a_warp(
  // CHECK: nvvm.bar.warp.sync
  // CHECK-NEXT: memref.load
  gpu.func @within_a_warp(%out: memref<?xf32>) workgroup(%tile: !tile) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c1 = arith.constant 1 : index
    %t = gpu.thread_id x
    %mate = arith.xori %t, %c1 : index
    %x = memref.load %out[%t] : memref<?xf32>
    memref.store %x, %tile[%t] : !tile
    gpu.barrier
    %y = memref.load %tile[%mate] : !tile
    memref.store %y, %out[%t] : memref<?xf32>
    gpu.return
  }

  // CHECK-LABEL: gpu.func @needed(
  // CHECK: gpu.barrier
  gpu.func @needed(%out: memref<?xf32>) workgroup(%tile: !tile) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c63 = arith.constant 63 : index
    %t = gpu.thread_id x
    %mirror = arith.subi %c63, %t : index
    %x = memref.load %out[%t] : memref<?xf32>
    memref.store %x, %tile[%t] : !tile
    gpu.barrier
    %y = memref.load %tile[%mirror] : !tile
    memref.store %y, %out[%t] : memref<?xf32>
    gpu.return
  }

  // Either can go, but not both.
  // CHECK-LABEL: gpu.func @doubled(
  // CHECK: gpu.barrier
  gpu.func @doubled(%out: memref<?xf32>) workgroup(%tile: !tile) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c63 = arith.constant 63 : index
    %t = gpu.thread_id x
    %mirror = arith.subi %c63, %t : index
    %x = memref.load %out[%t] : memref<?xf32>
    memref.store %x, %tile[%t] : !tile
    gpu.barrier
    gpu.barrier
    %y = memref.load %tile[%mirror] : !tile
    memref.store %y, %out[%t] : memref<?xf32>
    gpu.return
  }

  // CHECK-LABEL: gpu.func @spare_warp_sync(
  // CHECK: gpu.return
  gpu.func @spare_warp_sync(%out: memref<?xf32>) workgroup(%tile: !tile) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %t = gpu.thread_id x
    %x = memref.load %out[%t] : memref<?xf32>
    memref.store %x, %tile[%t] : !tile
    %all = arith.constant -1 : i32
    nvvm.bar.warp.sync %all : i32
    %y = memref.load %tile[%t] : !tile
    memref.store %y, %out[%t] : memref<?xf32>
    gpu.return
  }

  // CHECK-LABEL: gpu.func @global_memory(
  // CHECK: gpu.barrier
  gpu.func @global_memory(%out: memref<?xf32>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c63 = arith.constant 63 : index
    %t = gpu.thread_id x
    %mirror = arith.subi %c63, %t : index
    %y = memref.load %out[%mirror] : memref<?xf32>
    gpu.barrier
    memref.store %y, %out[%t] : memref<?xf32>
    gpu.return
  }

  // The second protects the read from the next iteration.
  // CHECK-LABEL: gpu.func @carried(
  // CHECK-COUNT-2: gpu.barrier
  gpu.func @carried(%out: memref<?xf32>, %n: index) workgroup(%tile: !tile) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c63 = arith.constant 63 : index
    %t = gpu.thread_id x
    %mirror = arith.subi %c63, %t : index
    scf.for %k = %c0 to %n step %c1 {
      %x = memref.load %out[%t] : memref<?xf32>
      memref.store %x, %tile[%t] : !tile
      gpu.barrier
      %y = memref.load %tile[%mirror] : !tile
      memref.store %y, %out[%t] : memref<?xf32>
      gpu.barrier
    }
    gpu.return
  }

  // Atomics do not race, but the result depends on their order.
  // CHECK-LABEL: gpu.func @between_atomics(
  // CHECK: memref.atomic_rmw addf
  // CHECK-NEXT: gpu.barrier
  // CHECK-NEXT: memref.atomic_rmw assign
  gpu.func @between_atomics(%out: memref<?xf32>) workgroup(%tile: !tile) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %t = gpu.thread_id x
    %x = memref.load %out[%t] : memref<?xf32>
    %old = memref.atomic_rmw addf %x, %tile[%c0] : (f32, !tile) -> f32
    gpu.barrier
    %y = memref.atomic_rmw assign %x, %tile[%c0] : (f32, !tile) -> f32
    memref.store %y, %out[%t] : memref<?xf32>
    gpu.return
  }

  // CHECK-LABEL: gpu.func @undecided(
  // CHECK: gpu.barrier
  gpu.func @undecided(%out: memref<?xf32>) workgroup(%tile: !tile) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %t = gpu.thread_id x
    %x = memref.load %out[%t] : memref<?xf32>
    %from = arith.fptoui %x : f32 to i32
    %at = arith.index_cast %from : i32 to index
    memref.store %x, %tile[%t] : !tile
    gpu.barrier
    %y = memref.load %tile[%at] : !tile
    memref.store %y, %out[%t] : memref<?xf32>
    gpu.return
  }
}
