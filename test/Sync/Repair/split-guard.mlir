// A barrier that belongs in the middle of a divergent `scf.if` splits it.
// DEFINE: %{opt} = kernel-opt --arch=sm_80 --register-source=estimate
// RUN: %{opt} %s --insert-sync -o %t.mlir 2> %t.log
// RUN: FileCheck %s --implicit-check-not=barrier --implicit-check-not=nvvm. < %t.mlir
// RUN: %{opt} %t.mlir --verify-sync --report-format=json \
// RUN:   | jq -e 'all(.kernels[]; .sync.verdict == "proved")'
// RUN: %{opt} %t.mlir --insert-sync | diff %t.mlir -

!tile = memref<64xf32, #gpu.address_space<workgroup>>

gpu.module @kernels {
  // CHECK-LABEL: gpu.func @plain(
  // CHECK: scf.if %[[GUARD:.*]] {
  // CHECK: memref.store
  // CHECK-NEXT: }
  // CHECK-NEXT: gpu.barrier
  // CHECK-NEXT: scf.if %[[GUARD]] {
  // CHECK-NEXT: memref.load
  gpu.func @plain(%out: memref<?xf32>) workgroup(%tile: !tile) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c47 = arith.constant 47 : index
    %c48 = arith.constant 48 : index
    %t = gpu.thread_id x
    %most = arith.cmpi ult, %t, %c48 : index
    %far = arith.subi %c47, %t : index
    scf.if %most {
      %x = memref.load %out[%t] : memref<?xf32>
      memref.store %x, %tile[%t] : !tile
      %y = memref.load %tile[%far] : !tile
      memref.store %y, %out[%t] : memref<?xf32>
    }
    gpu.return
  }

  // A value from the first half reaches the second as a result.
  // CHECK-LABEL: gpu.func @crossing(
  // CHECK: %[[KEPT:.*]] = scf.if %[[GUARD:.*]] -> (f32) {
  // CHECK-NEXT: %[[X:.*]] = memref.load
  // CHECK-NEXT: memref.store
  // CHECK-NEXT: scf.yield %[[X]]
  // CHECK: gpu.barrier
  // CHECK-NEXT: scf.if %[[GUARD]] {
  // CHECK: arith.addf %[[KEPT]],
  gpu.func @crossing(%out: memref<?xf32>) workgroup(%tile: !tile) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c47 = arith.constant 47 : index
    %c48 = arith.constant 48 : index
    %t = gpu.thread_id x
    %most = arith.cmpi ult, %t, %c48 : index
    %far = arith.subi %c47, %t : index
    scf.if %most {
      %x = memref.load %out[%t] : memref<?xf32>
      memref.store %x, %tile[%t] : !tile
      %y = memref.load %tile[%far] : !tile
      %sum = arith.addf %x, %y : f32
      memref.store %sum, %out[%t] : memref<?xf32>
    }
    gpu.return
  }

  // CHECK-LABEL: gpu.func @else_branch(
  // CHECK: scf.if %[[GUARD:.*]] {
  // CHECK-NEXT: } else {
  // CHECK: memref.store
  // CHECK-NEXT: }
  // CHECK-NEXT: gpu.barrier
  // CHECK-NEXT: scf.if %[[GUARD]] {
  // CHECK: } else {
  // CHECK-NEXT: memref.load
  gpu.func @else_branch(%out: memref<?xf32>) workgroup(%tile: !tile) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c47 = arith.constant 47 : index
    %c48 = arith.constant 48 : index
    %one = arith.constant 1.0 : f32
    %t = gpu.thread_id x
    %far = arith.subi %c47, %t : index
    %rest = arith.cmpi uge, %t, %c48 : index
    scf.if %rest {
      memref.store %one, %out[%t] : memref<?xf32>
    } else {
      %x = memref.load %out[%t] : memref<?xf32>
      memref.store %x, %tile[%t] : !tile
      %y = memref.load %tile[%far] : !tile
      memref.store %y, %out[%t] : memref<?xf32>
    }
    gpu.return
  }

  // CHECK-LABEL: gpu.func @nested(
  // CHECK-COUNT-2: scf.if
  // CHECK: memref.store
  // CHECK-NEXT: }
  // CHECK-NEXT: }
  // CHECK-NEXT: gpu.barrier
  // CHECK-NEXT: scf.if
  // CHECK-NEXT: scf.if
  // CHECK-NEXT: memref.load
  gpu.func @nested(%out: memref<?xf32>) workgroup(%tile: !tile) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c47 = arith.constant 47 : index
    %c48 = arith.constant 48 : index
    %t = gpu.thread_id x
    %most = arith.cmpi ult, %t, %c48 : index
    %far = arith.subi %c47, %t : index
    %later = arith.cmpi ne, %t, %c0 : index
    scf.if %most {
      scf.if %later {
        %x = memref.load %out[%t] : memref<?xf32>
        memref.store %x, %tile[%t] : !tile
        %y = memref.load %tile[%far] : !tile
        memref.store %y, %out[%t] : memref<?xf32>
      }
    }
    gpu.return
  }
}
