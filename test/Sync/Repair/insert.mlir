// Which barrier is inserted, and where.
// DEFINE: %{opt} = kernel-opt --arch=sm_80 --register-source=estimate
// RUN: %{opt} %s --insert-sync -o %t.mlir 2> %t.log
// RUN: FileCheck %s --implicit-check-not=barrier --implicit-check-not=nvvm. < %t.mlir
// RUN: %{opt} %t.mlir --verify-sync --report-format=json \
// RUN:   | jq -e 'all(.kernels[]; .sync.verdict == "proved")'
// RUN: %{opt} %t.mlir --insert-sync | diff %t.mlir -
// RUN: %{opt} %t.mlir --remove-redundant-sync --trust-assumptions | diff %t.mlir -
// RUN: FileCheck %s --check-prefix=LOG < %t.log

// LOG: remark: inserted a block barrier before this operation [sync-inserted]
// LOG: remark: inserted a warp barrier before this operation [sync-inserted]

!tile = memref<64xf32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  // CHECK-LABEL: gpu.func @across_warps(
  // CHECK: memref.store
  // CHECK-NEXT: gpu.barrier
  // CHECK-NEXT: memref.load
  gpu.func @across_warps(%out: memref<?xf32>) workgroup(%tile: !tile) kernel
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

  // CHECK-LABEL: gpu.func @within_a_warp(
  // CHECK: memref.store
  // CHECK: nvvm.bar.warp.sync
  // CHECK-NEXT: memref.load
  gpu.func @within_a_warp(%out: memref<?xf32>) workgroup(%tile: !tile) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c1 = arith.constant 1 : index
    %t = gpu.thread_id x
    %mate = arith.xori %t, %c1 : index
    %x = memref.load %out[%t] : memref<?xf32>
    memref.store %x, %tile[%t] : !tile
    %y = memref.load %tile[%mate] : !tile
    memref.store %y, %out[%t] : memref<?xf32>
    gpu.return
  }

  // Nothing is needed.
  // CHECK-LABEL: gpu.func @own_element(
  // CHECK: gpu.return
  gpu.func @own_element(%out: memref<?xf32>) workgroup(%tile: !tile) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %t = gpu.thread_id x
    %x = memref.load %out[%t] : memref<?xf32>
    memref.store %x, %tile[%t] : !tile
    %y = memref.load %tile[%t] : !tile
    memref.store %y, %out[%t] : memref<?xf32>
    gpu.return
  }

  // CHECK-LABEL: gpu.func @global_memory(
  // CHECK: memref.load
  // CHECK-NEXT: gpu.barrier
  // CHECK-NEXT: memref.store
  gpu.func @global_memory(%out: memref<?xf32>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c63 = arith.constant 63 : index
    %t = gpu.thread_id x
    %mirror = arith.subi %c63, %t : index
    %y = memref.load %out[%mirror] : memref<?xf32>
    memref.store %y, %out[%t] : memref<?xf32>
    gpu.return
  }

  // One barrier serves both arrays.
  // CHECK-LABEL: gpu.func @two_hazards(
  // CHECK: memref.store
  // CHECK-NEXT: memref.store
  // CHECK-NEXT: gpu.barrier
  // CHECK-NEXT: memref.load
  gpu.func @two_hazards(%out: memref<?xf32>) workgroup(%tile: !tile, %spare: !tile) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c63 = arith.constant 63 : index
    %t = gpu.thread_id x
    %mirror = arith.subi %c63, %t : index
    %x = memref.load %out[%t] : memref<?xf32>
    memref.store %x, %tile[%t] : !tile
    memref.store %x, %spare[%t] : !tile
    %y = memref.load %tile[%mirror] : !tile
    %z = memref.load %spare[%mirror] : !tile
    %sum = arith.addf %y, %z : f32
    memref.store %sum, %out[%t] : memref<?xf32>
    gpu.return
  }

  // CHECK-LABEL: gpu.func @before_the_loop(
  // CHECK: memref.store
  // CHECK-NEXT: gpu.barrier
  // CHECK-NEXT: scf.for
  gpu.func @before_the_loop(%out: memref<?xf32>, %n: index) workgroup(%tile: !tile) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c63 = arith.constant 63 : index
    %t = gpu.thread_id x
    %mirror = arith.subi %c63, %t : index
    %x = memref.load %out[%t] : memref<?xf32>
    memref.store %x, %tile[%t] : !tile
    scf.for %k = %c0 to %n step %c1 {
      %y = memref.load %tile[%mirror] : !tile
      memref.store %y, %out[%t] : memref<?xf32>
    }
    gpu.return
  }

  // CHECK-LABEL: gpu.func @after_the_loop(
  // CHECK: scf.for
  // CHECK: memref.store
  // CHECK-NEXT: }
  // CHECK-NEXT: gpu.barrier
  gpu.func @after_the_loop(%out: memref<?xf32>, %n: index) workgroup(%tile: !tile) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c63 = arith.constant 63 : index
    %t = gpu.thread_id x
    %mirror = arith.subi %c63, %t : index
    scf.for %k = %c0 to %n step %c1 {
      %x = memref.load %out[%t] : memref<?xf32>
      memref.store %x, %tile[%t] : !tile
    }
    %y = memref.load %tile[%mirror] : !tile
    memref.store %y, %out[%t] : memref<?xf32>
    gpu.return
  }

  // The next iteration overwrites what this one reads.
  // CHECK-LABEL: gpu.func @carried(
  // CHECK: scf.for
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
      %y = memref.load %tile[%mirror] : !tile
      memref.store %y, %out[%t] : memref<?xf32>
    }
    gpu.return
  }

  // CHECK-LABEL: gpu.func @divergent_writer(
  // CHECK: scf.if
  // CHECK: memref.store
  // CHECK-NEXT: }
  // CHECK-NEXT: gpu.barrier
  gpu.func @divergent_writer(%out: memref<?xf32>) workgroup(%tile: !tile) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c48 = arith.constant 48 : index
    %c63 = arith.constant 63 : index
    %t = gpu.thread_id x
    %mirror = arith.subi %c63, %t : index
    %most = arith.cmpi ult, %t, %c48 : index
    scf.if %most {
      %x = memref.load %out[%t] : memref<?xf32>
      memref.store %x, %tile[%t] : !tile
    }
    %y = memref.load %tile[%mirror] : !tile
    memref.store %y, %out[%t] : memref<?xf32>
    gpu.return
  }

  // CHECK-LABEL: gpu.func @divergent_reader(
  // CHECK: memref.store
  // CHECK-NEXT: gpu.barrier
  // CHECK-NEXT: scf.if
  gpu.func @divergent_reader(%out: memref<?xf32>) workgroup(%tile: !tile) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c48 = arith.constant 48 : index
    %c63 = arith.constant 63 : index
    %t = gpu.thread_id x
    %mirror = arith.subi %c63, %t : index
    %most = arith.cmpi ult, %t, %c48 : index
    %x = memref.load %out[%t] : memref<?xf32>
    memref.store %x, %tile[%t] : !tile
    scf.if %most {
      %y = memref.load %tile[%mirror] : !tile
      memref.store %y, %out[%t] : memref<?xf32>
    }
    gpu.return
  }

  // Each thread has a trip count of its own.
  // CHECK-LABEL: gpu.func @divergent_loop(
  // CHECK: memref.store
  // CHECK-NEXT: gpu.barrier
  // CHECK-NEXT: scf.for
  gpu.func @divergent_loop(%out: memref<?xf32>) workgroup(%tile: !tile) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %t = gpu.thread_id x
    %x = memref.load %out[%t] : memref<?xf32>
    memref.store %x, %tile[%t] : !tile
    scf.for %k = %c0 to %t step %c1 {
      %y = memref.load %tile[%k] : !tile
      memref.store %y, %out[%t] : memref<?xf32>
    }
    gpu.return
  }

  // All threads take the branch or none does, so it stays whole.
  // CHECK-LABEL: gpu.func @uniform_branch(
  // CHECK: scf.if
  // CHECK: memref.store
  // CHECK-NEXT: gpu.barrier
  // CHECK-NEXT: memref.load
  gpu.func @uniform_branch(%out: memref<?xf32>, %n: index) workgroup(%tile: !tile) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c63 = arith.constant 63 : index
    %t = gpu.thread_id x
    %mirror = arith.subi %c63, %t : index
    %some = arith.cmpi ugt, %n, %c0 : index
    scf.if %some {
      %x = memref.load %out[%t] : memref<?xf32>
      memref.store %x, %tile[%t] : !tile
      %y = memref.load %tile[%mirror] : !tile
      memref.store %y, %out[%t] : memref<?xf32>
    }
    gpu.return
  }

  // CHECK-LABEL: gpu.func @whole_warp_branch(
  // CHECK: scf.if
  // CHECK: memref.store
  // CHECK: nvvm.bar.warp.sync
  // CHECK-NEXT: memref.load
  gpu.func @whole_warp_branch(%out: memref<?xf32>) workgroup(%tile: !tile) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c1 = arith.constant 1 : index
    %c32 = arith.constant 32 : index
    %t = gpu.thread_id x
    %mate = arith.xori %t, %c1 : index
    %low = arith.cmpi ult, %t, %c32 : index
    scf.if %low {
      %x = memref.load %out[%t] : memref<?xf32>
      memref.store %x, %tile[%t] : !tile
      %y = memref.load %tile[%mate] : !tile
      memref.store %y, %out[%t] : memref<?xf32>
    }
    gpu.return
  }
}
