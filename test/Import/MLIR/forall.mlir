// A mapped scf.forall is a kernel, whose iterations run in no order.
// RUN: %exits 1 kernel-opt --verify-sync --check-proofs --arch=sm_80 --register-source=estimate \
// RUN:   -split-input-file --report-format=json %s 2>/dev/null \
// RUN:   | jq -r -f %S/Inputs/verdicts.jq | FileCheck %s

// CHECK: in_launch_kernel: fault global-race; block 256,1,1; grid 1,1,1
func.func @in_launch(%a: memref<256xf32>) {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    scf.forall (%t) in (256) {
      %m = affine.apply affine_map<(t) -> (255 - t)>(%t)
      %v = memref.load %a[%m] : memref<256xf32>
      memref.store %v, %a[%t] : memref<256xf32>
    } {mapping = [#gpu.thread<x>]}
    gpu.terminator
  }
  return
}

// -----

// The end of the first loop orders it with the second.
// CHECK: two_loops_kernel: proved; block 64,1,1; grid 4,1,1; shared 256
// CHECK: the threads of an scf.forall wait for each other at its end
!tile = memref<64xf32, #gpu.address_space<workgroup>>
func.func @two_loops(%a: memref<4x64xf32>) {
  %tile = memref.alloc() : !tile
  scf.forall (%b) in (4) {
    scf.forall (%t) in (64) {
      %v = memref.load %a[%b, %t] : memref<4x64xf32>
      memref.store %v, %tile[%t] : !tile
    } {mapping = [#gpu.thread<x>]}
    scf.forall (%i, %j) in (4, 8) {
      %m = affine.apply affine_map<(i, j) -> (63 - i * 8 - j)>(%i, %j)
      %v = memref.load %tile[%m] : !tile
      memref.store %v, %a[%b, %m] : memref<4x64xf32>
    } {mapping = [#gpu.thread<linear_dim_1>, #gpu.thread<linear_dim_0>]}
  } {mapping = [#gpu.block<x>]}
  return
}

// -----

// CHECK: blocks_overlap_kernel: fault global-race
func.func @blocks_overlap(%a: memref<512xf32>) {
  scf.forall (%b) = (0) to (256) step (48) {
    scf.forall (%t) in (64) {
      %i = arith.addi %b, %t : index
      %v = memref.load %a[%i] : memref<512xf32>
      %w = arith.addf %v, %v : f32
      memref.store %w, %a[%i] : memref<512xf32>
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}

// The grid depends on the input, and the last tile is ragged.
// CHECK: blocks_apart_kernel: proved; block 64,1,1; grid open
func.func @blocks_apart(%a: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %a, %c0 : memref<?xf32>
  scf.forall (%b) = (0) to (%n) step (64) {
    %size = affine.min affine_map<(b)[n] -> (64, n - b)>(%b)[%n]
    scf.forall (%t) in (%size) {
      %i = arith.addi %b, %t : index
      %v = memref.load %a[%i] : memref<?xf32>
      %w = arith.addf %v, %v : f32
      memref.store %w, %a[%i] : memref<?xf32>
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  return
}

// -----

// Code outside the loops runs once, unless the kernel is written for threads.
// CHECK: once: proved; block 64,1,1
// CHECK: code outside a mapped scf.forall runs once
func.func @once(%a: memref<64xf32>, %b: memref<64xf32>) {
  linalg.add ins(%a, %b : memref<64xf32>, memref<64xf32>) outs(%a : memref<64xf32>)
  scf.forall (%t) in (64) {
    %v = memref.load %a[%t] : memref<64xf32>
    memref.store %v, %b[%t] : memref<64xf32>
  } {mapping = [#gpu.thread<x>]}
  return
}

// CHECK: in_each_thread: fault global-race
func.func @in_each_thread(%a: memref<64xf32>, %b: memref<64xf32>) attributes {workgroup_size = [64]} {
  linalg.add ins(%a, %b : memref<64xf32>, memref<64xf32>) outs(%a : memref<64xf32>)
  scf.forall (%t) in (64) {
    %v = memref.load %a[%t] : memref<64xf32>
    memref.store %v, %b[%t] : memref<64xf32>
  } {mapping = [#gpu.thread<x>]}
  return
}

// -----

// CHECK: warps_apart: proved; block 64,2,1
!row = memref<16xf32, strided<[1], offset: ?>>
func.func @warps_apart(%a: memref<2x64xf32>) {
  scf.forall (%i, %j) in (2, 2) {
    %at = affine.apply affine_map<(j) -> (j * 16)>(%j)
    %row = memref.subview %a[%i, %at] [1, 16] [1, 1] : memref<2x64xf32> to !row
    linalg.add ins(%row, %row : !row, !row) outs(%row : !row)
  } {mapping = [#gpu.warp<y>, #gpu.warp<x>]}
  return
}

// CHECK: warps_overlap: fault global-race
func.func @warps_overlap(%a: memref<2x64xf32>) {
  scf.forall (%i, %j) in (2, 2) {
    %at = affine.apply affine_map<(j) -> (j * 8)>(%j)
    %row = memref.subview %a[%i, %at] [1, 16] [1, 1] : memref<2x64xf32> to !row
    linalg.add ins(%row, %row : !row, !row) outs(%row : !row)
  } {mapping = [#gpu.warp<y>, #gpu.warp<x>]}
  return
}

// -----

// A loop over lanes waits only for its own warp.
// CHECK: own_warp: proved; block 64,1,1
func.func @own_warp(%a: memref<2x32xf32>, %b: memref<2x32xf32>, %x: f32) {
  scf.forall (%w) in (2) {
    scf.forall (%l) in (32) {
      memref.store %x, %a[%w, %l] : memref<2x32xf32>
    } {mapping = [#gpu.lane<linear_dim_0>]}
    scf.forall (%l) in (32) {
      %m = affine.apply affine_map<(l) -> (31 - l)>(%l)
      %v = memref.load %a[%w, %m] : memref<2x32xf32>
      memref.store %v, %b[%w, %l] : memref<2x32xf32>
    } {mapping = [#gpu.lane<linear_dim_0>]}
  } {mapping = [#gpu.warp<linear_dim_0>]}
  return
}

// CHECK: other_warp: fault global-race
func.func @other_warp(%a: memref<2x32xf32>, %b: memref<2x32xf32>, %x: f32) {
  scf.forall (%w) in (2) {
    scf.forall (%l) in (32) {
      memref.store %x, %a[%w, %l] : memref<2x32xf32>
    } {mapping = [#gpu.lane<linear_dim_0>]}
    scf.forall (%l) in (32) {
      %m = affine.apply affine_map<(w) -> (1 - w)>(%w)
      %v = memref.load %a[%m, %l] : memref<2x32xf32>
      memref.store %v, %b[%w, %l] : memref<2x32xf32>
    } {mapping = [#gpu.lane<linear_dim_0>]}
  } {mapping = [#gpu.warp<linear_dim_0>]}
  return
}

// -----

// CHECK: nested_axes: proved; block 16,4,1
func.func @nested_axes(%a: memref<4x16xf32>) {
  scf.forall (%i) in (4) {
    scf.forall (%j) in (16) {
      %v = memref.load %a[%i, %j] : memref<4x16xf32>
      %w = arith.addf %v, %v : f32
      memref.store %w, %a[%i, %j] : memref<4x16xf32>
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.thread<y>]}
  return
}

// CHECK: in_turn: proved; block 32,1,1
// CHECK: they take them in turn
func.func @in_turn(%a: memref<100xf32>) attributes {workgroup_size = array<i64: 32, 1, 1>} {
  scf.forall (%i) in (100) {
    %v = memref.load %a[%i] : memref<100xf32>
    %w = arith.addf %v, %v : f32
    memref.store %w, %a[%i] : memref<100xf32>
  } {mapping = [#gpu.thread<x>]}
  return
}

// -----

// What cannot be mapped is never run as a serial loop.
// CHECK: private_tile: unknown at line [[#@LINE+2]]: {{.*}} not in workgroup memory
func.func @private_tile(%x: f32) {
  %tile = memref.alloca() : memref<64xf32>
  scf.forall (%t) in (64) {
    memref.store %x, %tile[%t] : memref<64xf32>
  } {mapping = [#gpu.thread<x>]}
  return
}

// CHECK: caller: unknown at line [[#@LINE+2]]: {{.*}} a function that a kernel calls
func.func private @callee(%a: memref<64xf32>, %x: f32) {
  scf.forall (%t) in (64) {
    memref.store %x, %a[%t] : memref<64xf32>
  } {mapping = [#gpu.thread<x>]}
  return
}
func.func @caller(%a: memref<64xf32>, %x: f32) attributes {workgroup_size = [64]} {
  call @callee(%a, %x) : (memref<64xf32>, f32) -> ()
  return
}

// -----

// CHECK: tensors_apart: proved; block 16,1,1
// CHECK: one-shot-bufferize
func.func @tensors_apart(%in: tensor<64xf32>, %init: tensor<128xf32>) -> tensor<128xf32> {
  %out = scf.forall (%i) = (0) to (64) step (4) shared_outs(%all = %init) -> tensor<128xf32> {
    %part = tensor.extract_slice %in[%i] [4] [1] : tensor<64xf32> to tensor<4xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %all[%i] [4] [1] : tensor<4xf32> into tensor<128xf32>
    }
  } {mapping = [#gpu.thread<x>]}
  return %out : tensor<128xf32>
}

// CHECK: tensors_overlap: fault global-race
func.func @tensors_overlap(%in: tensor<64xf32>, %init: tensor<128xf32>) -> tensor<128xf32> {
  %out = scf.forall (%i) in (16) shared_outs(%all = %init) -> tensor<128xf32> {
    %at = affine.apply affine_map<(i) -> (i * 4)>(%i)
    %part = tensor.extract_slice %in[%at] [4] [1] : tensor<64xf32> to tensor<4xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %all[%i] [4] [1] : tensor<4xf32> into tensor<128xf32>
    }
  } {mapping = [#gpu.thread<x>]}
  return %out : tensor<128xf32>
}
