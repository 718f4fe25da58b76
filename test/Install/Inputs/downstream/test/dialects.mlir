// The compiler's own operations are judged by their effects or their lowering.
// DEFINE: %{verify} = not downstream-opt %s --verify-sync='arch=sm_90 block=64 grid=1 report=%t
// RUN: %{verify}' 2> /dev/null && FileCheck %s --check-prefixes=CHECK,OPAQUE < %t
// RUN: %{verify} lowering-pipeline=lower-tile-sync' 2> /dev/null
// RUN: FileCheck %s --check-prefixes=CHECK,LOWERED < %t

// The hook does what the option does, and both leave the input as it is.
// RUN: downstream-opt %s --mark-faults=knows-tile-sync | FileCheck %s --check-prefix=HOOK

!data = memref<64xf32>
!tile = memref<64xf32, 3>
gpu.module @kernels {
  // CHECK-LABEL: pure (
  // CHECK: registers {{.*}}a rough guess
  // CHECK: sync proved
  // CHECK: 'tile.gelu' touches only its operands
  gpu.func @pure(%data: !data) kernel {
    %t = gpu.thread_id x
    %v = memref.load %data[%t] : !data
    %w = "tile.gelu"(%v) : (f32) -> f32
    memref.store %w, %data[%t] : !data
    gpu.return
  }

  // CHECK-LABEL: reads_all (
  // CHECK: sync fault
  gpu.func @reads_all(%data: !data) workgroup(%tile: !tile) kernel {
    %t = gpu.thread_id x
    %v = memref.load %data[%t] : !data
    memref.store %v, %tile[%t] : !tile
    %sum = "tile.sum"(%tile) : (!tile) -> f32
    memref.store %sum, %data[%t] : !data
    gpu.return
  }

  // CHECK-LABEL: reads_all_fixed (
  // CHECK: sync proved
  gpu.func @reads_all_fixed(%data: !data) workgroup(%tile: !tile) kernel {
    %t = gpu.thread_id x
    %v = memref.load %data[%t] : !data
    memref.store %v, %tile[%t] : !tile
    gpu.barrier
    %sum = "tile.sum"(%tile) : (!tile) -> f32
    memref.store %sum, %data[%t] : !data
    gpu.return
  }

  // The index may keep the threads apart, so this is no certain fault.
  // CHECK-LABEL: writes_at_index (
  // CHECK: sync unknown
  gpu.func @writes_at_index(%data: !data, %v: f32) kernel {
    %t = gpu.thread_id x
    "tile.store"(%data, %t, %v) : (!data, index, f32) -> ()
    gpu.return
  }

  // CHECK-LABEL: writes_own_view (
  // CHECK: sync proved
  gpu.func @writes_own_view(%data: !data, %v: f32) kernel {
    %t = gpu.thread_id x
    %own = memref.subview %data[%t] [1] [1] : !data to memref<1xf32, strided<[1], offset: ?>>
    "tile.store"(%own, %v) : (memref<1xf32, strided<[1], offset: ?>>, f32) -> ()
    gpu.return
  }

  // CHECK-LABEL: with_interface (
  // CHECK-NOT: rough
  // CHECK: sync proved
  gpu.func @with_interface(%data: !data, %v: f32) kernel {
    %id = "hw.thread"() : () -> i32
    %t = arith.index_cast %id : i32 to index
    %old = memref.load %data[%t] : !data
    %new = arith.addf %old, %v : f32
    memref.store %new, %data[%t] : !data
    gpu.return
  }

  // CHECK-LABEL: own_barrier (
  // OPAQUE: sync unknown{{.*}}'tile.sync' has no lowering, and does not declare
  // LOWERED: sync proved
  // HOOK: @own_barrier({{.*}}tile.verdict = "proved"
  // HOOK: "tile.sync"
  gpu.func @own_barrier(%out: !data) workgroup(%tile: !tile) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %t = gpu.thread_id x
    %mirror = affine.apply affine_map<(t) -> (63 - t)>(%t)
    %v = memref.load %out[%t] : !data
    memref.store %v, %tile[%t] : !tile
    "tile.sync"() : () -> ()
    %w = memref.load %tile[%mirror] : !tile
    memref.store %w, %out[%t] : !data
    gpu.return
  }
}
