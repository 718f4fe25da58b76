// A plain function is a kernel only if `--kernel` names it.
// DEFINE: %{opt} = kernel-opt --verify-sync --arch=sm_80 --registers=32 --block=64 --grid=1 %s
// RUN: %exits 2 %{opt} 2>&1 | grep 'no kernel'
// RUN: %exits 1 %{opt} --kernel=reverse --report-format=json | jq -r -f %S/Inputs/verdicts.jq | FileCheck %s

// The user's passes run on the copy first, and their faults are named.
// RUN: %exits 2 %{opt} --lowering-pipeline=no-such-pass 2>&1 | grep 'the lowering pipeline does not parse'

!tile = memref<64xf32, #gpu.address_space<workgroup>>
// CHECK: reverse: fault shared-race; block 64,1,1; grid 1,1,1; shared 256
func.func @reverse(%data: memref<64xf32>) {
  %tile = memref.alloc() : !tile
  %t = gpu.thread_id x
  %mirror = affine.apply affine_map<(t) -> (63 - t)>(%t)
  %v = memref.load %data[%t] : memref<64xf32>
  memref.store %v, %tile[%t] : !tile
  %w = memref.load %tile[%mirror] : !tile
  memref.store %w, %data[%t] : memref<64xf32>
  return
}

// CHECK: reverse_fixed: proved; block 64,1,1; grid 1,1,1; shared 256
func.func @reverse_fixed(%data: memref<64xf32>) {
  %tile = memref.alloc() : !tile
  %t = gpu.thread_id x
  %mirror = affine.apply affine_map<(t) -> (63 - t)>(%t)
  %v = memref.load %data[%t] : memref<64xf32>
  memref.store %v, %tile[%t] : !tile
  gpu.barrier
  %w = memref.load %tile[%mirror] : !tile
  memref.store %w, %data[%t] : memref<64xf32>
  return
}
