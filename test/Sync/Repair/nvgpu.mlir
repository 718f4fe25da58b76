// Waits for asynchronous copies.
// DEFINE: %{opt} = kernel-opt --arch=sm_80 --register-source=estimate
// RUN: %{opt} %s --insert-sync -o %t.mlir 2> %t.log
// RUN: FileCheck %s --implicit-check-not=barrier --implicit-check-not=nvvm. \
// RUN:   --implicit-check-not=async_wait < %t.mlir
// RUN: %{opt} %t.mlir --verify-sync --report-format=json \
// RUN:   | jq -e 'all(.kernels[]; .sync.verdict == "proved")'
// RUN: %{opt} %t.mlir --insert-sync | diff %t.mlir -

gpu.module @kernels {
  memref.global "private" @staged : memref<64xf32, 3>
  memref.global "private" @stages : memref<2x64xf32, 3>

  // CHECK-LABEL: gpu.func @others_copy(
  // CHECK: nvvm.cp.async.commit.group
  // CHECK-NEXT: nvvm.cp.async.wait.group 0
  // CHECK-NEXT: gpu.barrier
  // CHECK-NEXT: memref.load
  gpu.func @others_copy(%in: memref<?xf32>, %out: memref<?xf32>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c63 = arith.constant 63 : index
    %t = gpu.thread_id x
    %mirror = arith.subi %c63, %t : index
    %staged = memref.get_global @staged : memref<64xf32, 3>
    %copy = nvgpu.device_async_copy %in[%t], %staged[%t], 1 : memref<?xf32> to memref<64xf32, 3>
    %y = memref.load %staged[%mirror] : memref<64xf32, 3>
    memref.store %y, %out[%t] : memref<?xf32>
    gpu.return
  }

  // A wait covers only the copies in a group. A thread that reads its own needs no barrier.
  // CHECK-LABEL: gpu.func @own_copy(
  // CHECK: nvvm.cp.async.commit.group
  // CHECK-NEXT: nvvm.cp.async.wait.group 0
  // CHECK-NEXT: memref.load
  gpu.func @own_copy(%in: memref<?xf32>, %out: memref<?xf32>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %t = gpu.thread_id x
    %staged = memref.get_global @staged : memref<64xf32, 3>
    %copy = nvgpu.device_async_copy %in[%t], %staged[%t], 1 : memref<?xf32> to memref<64xf32, 3>
    %y = memref.load %staged[%t] : memref<64xf32, 3>
    memref.store %y, %out[%t] : memref<?xf32>
    gpu.return
  }

  // The stage that is being filled stays in flight.
  // CHECK-LABEL: gpu.func @two_stages(
  // CHECK: scf.for
  // CHECK: nvgpu.device_async_copy
  // CHECK-NEXT: nvgpu.device_async_create_group
  // CHECK-NEXT: nvgpu.device_async_wait {{.*}}numGroups = 1
  // CHECK-NEXT: memref.load
  gpu.func @two_stages(%in: memref<?xf32>, %out: memref<?xf32>, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %t = gpu.thread_id x
    %stages = memref.get_global @stages : memref<2x64xf32, 3>
    %head = nvgpu.device_async_copy %in[%t], %stages[%c0, %t], 1 : memref<?xf32> to memref<2x64xf32, 3>
    %prologue = nvgpu.device_async_create_group %head
    scf.for %k = %c0 to %n step %c1 {
      %next = arith.addi %k, %c1 : index
      %write = arith.remui %next, %c2 : index
      %read = arith.remui %k, %c2 : index
      %copy = nvgpu.device_async_copy %in[%t], %stages[%write, %t], 1 : memref<?xf32> to memref<2x64xf32, 3>
      %group = nvgpu.device_async_create_group %copy
      %y = memref.load %stages[%read, %t] : memref<2x64xf32, 3>
      memref.store %y, %out[%t] : memref<?xf32>
    }
    gpu.return
  }
}
