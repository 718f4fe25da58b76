// Kernels whose faults the mapping or the lowering could hide. Each is checked
// with the lines that start with BAD, and then with those that start with FIX.
// DEFINE: %{verify} = kernel-opt --verify-sync --check-proofs --arch=sm_80 --registers=32 --report-format=json
// RUN: sed 's|// BAD||' %s | %exits 1 %{verify} 2> /dev/null | jq -r -f %S/Inputs/verdicts.jq | FileCheck %s
// RUN: sed 's|// FIX||' %s | %{verify} 2> /dev/null \
// RUN:   | jq -e '[.kernels[].sync.verdict] | length == 15 and unique == ["proved"]'

!row = memref<256xindex>
!tile = memref<64xindex, #gpu.address_space<workgroup>>
#mirror = affine_map<(t) -> (63 - t)>

// CHECK-DAG: lane_from_outside: fault global-race
func.func @lane_from_outside(%a: memref<2x64xindex>) attributes {workgroup_size = [64, 1, 1]} {
  %t = gpu.thread_id x
  %lane = affine.apply affine_map<(t) -> (t mod 32)>(%t)
  // BAD %from = affine.apply affine_map<(l) -> (l + 1)>(%lane)
  // FIX %from = affine.apply affine_map<(l) -> (l + 32)>(%lane)
  scf.forall (%w) in (2) {
    %v = memref.load %a[%w, %from] : memref<2x64xindex>
    memref.store %v, %a[%w, %lane] : memref<2x64xindex>
  } {mapping = [#gpu.warp<linear_dim_0>]}
  return
}

// CHECK-DAG: threads_in_block_loop_kernel: {{fault|unknown}}
func.func @threads_in_block_loop(%a: memref<4x1024xindex>) {
  scf.forall (%b) in (4) {
    %t = gpu.thread_id x
    %next = affine.apply affine_map<(t) -> (t + 1)>(%t)
    %v = memref.load %a[%b, %next] : memref<4x1024xindex>
    // BAD memref.store %v, %a[%b, %t] : memref<4x1024xindex>
    // FIX memref.store %t, %a[%b, %next] : memref<4x1024xindex>
  } {mapping = [#gpu.block<x>]}
  return
}

// CHECK-DAG: open_count: {{fault|unknown}}
func.func @open_count(%a: memref<?xindex>, %n: index) {
  scf.forall (%i) in (%n) {
    // BAD %j = affine.apply affine_map<(i) -> (i mod 64)>(%i)
    // FIX %j = affine.apply affine_map<(i) -> (i + 64)>(%i)
    memref.store %i, %a[%j] : memref<?xindex>
  } {mapping = [#gpu.thread<x>]}
  return
}

// CHECK-DAG: more_than_a_block: fault global-race
func.func @more_than_a_block(%a: memref<?xindex>) {
  scf.forall (%i) in (2048) {
    // BAD %j = affine.apply affine_map<(i) -> (i floordiv 2)>(%i)
    // FIX %j = affine.apply affine_map<(i) -> (i * 2)>(%i)
    memref.store %i, %a[%j] : memref<?xindex>
  } {mapping = [#gpu.thread<x>]}
  return
}

// CHECK-DAG: lanes_alone: unknown {{.*}}every warp may run it
// BAD func.func @lanes_alone(%a: !row) attributes {workgroup_size = [64, 1, 1]} {
// FIX func.func @lanes_alone(%a: !row) attributes {workgroup_size = [32, 1, 1]} {
  scf.forall (%i) in (32) {
    memref.store %i, %a[%i] : !row
  } {mapping = [#gpu.lane<linear_dim_0>]}
  return
}

// CHECK-DAG: nibbles: unknown {{.*}}less than a byte
func.func @nibbles(%a: memref<256xi4>, %b: memref<256xi8>) attributes {workgroup_size = [32, 1, 1]} {
  %t = gpu.thread_id x
  %i = affine.apply affine_map<(t) -> (4 * t)>(%t)
  %narrow = arith.constant dense<[0, 1, 2, 3, 4, 5, 6, 7]> : vector<8xi4>
  %wide = arith.constant dense<[0, 1, 2, 3]> : vector<4xi8>
  // BAD vector.store %narrow, %a[%i] : memref<256xi4>, vector<8xi4>
  // FIX vector.store %wide, %b[%i] : memref<256xi8>, vector<4xi8>
  return
}

// CHECK-DAG: strided_mask: unknown {{.*}}a stride of 1
func.func @strided_mask(%a: memref<64xf32, strided<[2]>>, %v: vector<2xf32>)
    attributes {workgroup_size = [32, 1, 1]} {
  %t = gpu.thread_id x
  %even = affine.apply affine_map<(t) -> (2 * t)>(%t)
  %all = arith.constant dense<true> : vector<2xi1>
  // BAD vector.maskedstore %a[%t], %all, %v : memref<64xf32, strided<[2]>>, vector<2xi1>, vector<2xf32>
  // FIX vector.transfer_write %v, %a[%even] {in_bounds = [true]} : vector<2xf32>, memref<64xf32, strided<[2]>>
  return
}

// CHECK-DAG: known_pitch_kernel: fault global-race
func.func @known_pitch(%a: !row) {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c64 = arith.constant 64 : index
  // BAD %pitch = arith.constant 32 : index
  // FIX %pitch = arith.constant 64 : index
  %rows = memref.reinterpret_cast %a to offset: [0], sizes: [4, 64], strides: [%pitch, 1]
      : !row to memref<4x64xindex, strided<[?, 1]>>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c4, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    memref.store %t, %rows[%bx, %t] : memref<4x64xindex, strided<[?, 1]>>
    gpu.terminator
  }
  return
}

// CHECK-DAG: unranked_kernel: fault global-race
func.func @unranked(%a: !row, %b: !row) {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  // BAD %any = memref.cast %a : !row to memref<*xindex>
  // FIX %any = memref.cast %b : !row to memref<*xindex>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %to = memref.cast %any : memref<*xindex> to !row
    %m = affine.apply #mirror(%t)
    %v = memref.load %a[%m] : !row
    memref.store %v, %to[%t] : !row
    gpu.terminator
  }
  return
}

// CHECK-DAG: hidden_tile_kernel: unknown {{.*}}cannot be followed to its allocation
func.func @hidden_tile() {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %tile = memref.alloc() : !tile
  // BAD %other = scf.execute_region -> !tile { scf.yield %tile : !tile }
  // FIX %other = memref.alloc() : !tile
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %m = affine.apply #mirror(%t)
    %v = memref.load %tile[%m] : !tile
    memref.store %v, %other[%t] : !tile
    gpu.terminator
  }
  return
}

// CHECK-DAG: called: fault global-race
func.func private @called(%from: !row, %to: !row) {
  scf.forall (%i) in (64) {
    %m = affine.apply #mirror(%i)
    %v = memref.load %from[%m] : !row
    memref.store %v, %to[%i] : !row
  } {mapping = [#gpu.thread<x>]}
  return
}
func.func @caller(%a: !row, %b: !row) {
  // BAD call @called(%a, %a) : (!row, !row) -> ()
  // FIX call @called(%a, %b) : (!row, !row) -> ()
  return
}

// CHECK-DAG: unused_load: fault global-race
func.func @unused_load(%a: !row) attributes {workgroup_size = [64, 1, 1]} {
  %t = gpu.thread_id x
  %m = affine.apply #mirror(%t)
  %v = memref.load %a[%m] : !row
  %twice = arith.addi %v, %v : index
  // FIX gpu.barrier
  memref.store %t, %a[%t] : !row
  return
}

// CHECK-DAG: slices: unknown {{.*}}not in workgroup memory
func.func @slices(%in: tensor<128xf32>, %out: tensor<128xf32>) -> tensor<128xf32>
    attributes {workgroup_size = [64, 1, 1]} {
  // BAD %start = tensor.empty() : tensor<128xf32>
  // FIX %start = tensor.cast %out : tensor<128xf32> to tensor<128xf32>
  %all = scf.forall (%i) in (64) shared_outs(%result = %start) -> tensor<128xf32> {
    %j = affine.apply affine_map<(i) -> (2 * i)>(%i)
    %pair = tensor.extract_slice %in[%j] [2] [1] : tensor<128xf32> to tensor<2xf32>
    scf.forall.in_parallel {
      // BAD tensor.parallel_insert_slice %pair into %result[%i] [2] [1] : tensor<2xf32> into tensor<128xf32>
      // FIX tensor.parallel_insert_slice %pair into %result[%j] [2] [1] : tensor<2xf32> into tensor<128xf32>
    }
  } {mapping = [#gpu.thread<x>]}
  return %all : tensor<128xf32>
}
func.func @uses_result(%in: tensor<128xf32>, %out: tensor<128xf32>) -> tensor<128xf32> {
  %all = call @slices(%in, %out) : (tensor<128xf32>, tensor<128xf32>) -> tensor<128xf32>
  return %all : tensor<128xf32>
}

// Neither a call that has a barrier nor the warp's size makes sequential code
// that of every thread.
func.func private @wait() {
  gpu.barrier
  return
}
// CHECK-DAG: sequential: proved
func.func @sequential(%a: !row) {
  %c0 = arith.constant 0 : index
  %lanes = gpu.subgroup_size : index
  %old = memref.load %a[%c0] : !row
  %new = arith.addi %old, %lanes : index
  memref.store %new, %a[%c0] : !row
  scf.forall (%i) in (64) {
    memref.store %i, %a[%i] : !row
  } {mapping = [#gpu.thread<x>]}
  call @wait() : () -> ()
  return
}

// CHECK-DAG: scalar_vectors: proved; {{.*}}shared 400
func.func @scalar_vectors() attributes {workgroup_size = [64, 1, 1]} {
  %tile = memref.alloc() : memref<100xvector<f32>, #gpu.address_space<workgroup>>
  return
}
