// Pipelines in the nvgpu dialect. Each correct kernel is followed by its faulty twin.
// RUN: kernel-opt %s --verify-sync --arch=sm_90a --register-source=estimate -split-input-file \
// RUN:   -verify-diagnostics=only-expected --report-format=json > %t.json
// RUN: jq -r '.kernels[] | "\(.name): \(.sync.verdict)"' %t.json | FileCheck %s --match-full-lines

// CHECK: stages: proved
gpu.module @kernels {
  memref.global "private" @tile : memref<2x64xf32, 3>
  gpu.func @stages(%in: memref<?x64xf32>, %out: memref<?x64xf32>, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c63 = arith.constant 63 : index
    %t = gpu.thread_id x
    %other = arith.subi %c63, %t : index
    %tile = memref.get_global @tile : memref<2x64xf32, 3>
    %first = nvgpu.device_async_copy %in[%c0, %t], %tile[%c0, %t], 1 : memref<?x64xf32> to memref<2x64xf32, 3>
    %prologue = nvgpu.device_async_create_group %first
    scf.for %k = %c0 to %n step %c1 {
      %next = arith.addi %k, %c1 : index
      %write = arith.remui %next, %c2 : index
      %read = arith.remui %k, %c2 : index
      %copy = nvgpu.device_async_copy %in[%next, %t], %tile[%write, %t], 1 : memref<?x64xf32> to memref<2x64xf32, 3>
      %group = nvgpu.device_async_create_group %copy
      nvgpu.device_async_wait %group {numGroups = 1 : i32}
      gpu.barrier
      %value = memref.load %tile[%read, %other] : memref<2x64xf32, 3>
      memref.store %value, %out[%k, %t] : memref<?x64xf32>
      gpu.barrier
    }
    gpu.return
  }
}

// -----

// CHECK: stages_faulty: fault
// The wait leaves both stages in flight.
gpu.module @kernels {
  memref.global "private" @tile : memref<2x64xf32, 3>
  gpu.func @stages_faulty(%in: memref<?x64xf32>, %out: memref<?x64xf32>, %n: index) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c63 = arith.constant 63 : index
    %t = gpu.thread_id x
    %other = arith.subi %c63, %t : index
    %tile = memref.get_global @tile : memref<2x64xf32, 3>
    %first = nvgpu.device_async_copy %in[%c0, %t], %tile[%c0, %t], 1 : memref<?x64xf32> to memref<2x64xf32, 3>
    %prologue = nvgpu.device_async_create_group %first
    scf.for %k = %c0 to %n step %c1 {
      %next = arith.addi %k, %c1 : index
      %write = arith.remui %next, %c2 : index
      %read = arith.remui %k, %c2 : index
      %copy = nvgpu.device_async_copy %in[%next, %t], %tile[%write, %t], 1 : memref<?x64xf32> to memref<2x64xf32, 3>
      %group = nvgpu.device_async_create_group %copy
      nvgpu.device_async_wait %group {numGroups = 2 : i32}
      gpu.barrier
      // expected-error @below {{[async-race]}}
      %value = memref.load %tile[%read, %other] : memref<2x64xf32, 3>
      memref.store %value, %out[%k, %t] : memref<?x64xf32>
      gpu.barrier
    }
    gpu.return
  }
}

// -----

// CHECK: parity: proved
!barrier = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>
!map = !nvgpu.tensormap.descriptor<tensor = memref<2x32xf32, 3>, swizzle = none, l2promo = none,
                                   oob = zero, interleave = none>
gpu.module @kernels {
  memref.global "private" @tile : memref<2x32xf32, 3>
  gpu.func @parity(%map: !map, %out: memref<32xf32>) kernel
      attributes {known_block_size = array<i32: 32, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c256 = arith.constant 256 : index
    %c1000 = arith.constant 1000 : index
    %false = arith.constant false
    %t = gpu.thread_id x
    %leader = arith.cmpi eq, %t, %c0 : index
    %tile = memref.get_global @tile : memref<2x32xf32, 3>
    %full = nvgpu.mbarrier.create -> !barrier
    nvgpu.mbarrier.init %full[%c0], %c1, predicate = %leader : !barrier
    nvvm.fence.proxy {kind = #nvvm.proxy_kind<async>}
    gpu.barrier
    scf.if %leader {
      nvgpu.mbarrier.arrive.expect_tx %full[%c0], %c256 : !barrier
      nvgpu.tma.async.load %map[%c0, %c0], %full[%c0] to %tile : !map, !barrier -> memref<2x32xf32, 3>
    }
    nvgpu.mbarrier.try_wait.parity %full[%c0], %false, %c1000 : !barrier
    %value = memref.load %tile[%c1, %t] : memref<2x32xf32, 3>
    memref.store %value, %out[%t] : memref<32xf32>
    gpu.return
  }
}

// -----

// CHECK: parity_faulty: fault
// A wait for parity 1 passes at once on a new mbarrier.
!barrier = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>
!map = !nvgpu.tensormap.descriptor<tensor = memref<2x32xf32, 3>, swizzle = none, l2promo = none,
                                   oob = zero, interleave = none>
gpu.module @kernels {
  memref.global "private" @tile : memref<2x32xf32, 3>
  gpu.func @parity_faulty(%map: !map, %out: memref<32xf32>) kernel
      attributes {known_block_size = array<i32: 32, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c256 = arith.constant 256 : index
    %c1000 = arith.constant 1000 : index
    %true = arith.constant true
    %false = arith.constant false
    %t = gpu.thread_id x
    %leader = arith.cmpi eq, %t, %c0 : index
    %tile = memref.get_global @tile : memref<2x32xf32, 3>
    %full = nvgpu.mbarrier.create -> !barrier
    nvgpu.mbarrier.init %full[%c0], %c1, predicate = %leader : !barrier
    nvvm.fence.proxy {kind = #nvvm.proxy_kind<async>}
    gpu.barrier
    scf.if %leader {
      nvgpu.mbarrier.arrive.expect_tx %full[%c0], %c256 : !barrier
      // expected-error @below {{[async-race]}}
      nvgpu.tma.async.load %map[%c0, %c0], %full[%c0] to %tile : !map, !barrier -> memref<2x32xf32, 3>
    }
    nvgpu.mbarrier.try_wait.parity %full[%c0], %true, %c1000 : !barrier
    %value = memref.load %tile[%c1, %t] : memref<2x32xf32, 3>
    memref.store %value, %out[%t] : memref<32xf32>
    gpu.return
  }
}

// -----

// CHECK: store: proved
!map = !nvgpu.tensormap.descriptor<tensor = memref<2x32xf32, 3>, swizzle = none, l2promo = none,
                                   oob = zero, interleave = none>
gpu.module @kernels {
  memref.global "private" @tile : memref<2x32xf32, 3>
  gpu.func @store(%map: !map, %value: f32) kernel
      attributes {known_block_size = array<i32: 32, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %t = gpu.thread_id x
    %leader = arith.cmpi eq, %t, %c0 : index
    %tile = memref.get_global @tile : memref<2x32xf32, 3>
    memref.store %value, %tile[%c0, %t] : memref<2x32xf32, 3>
    nvvm.fence.proxy {kind = #nvvm.proxy_kind<async>}
    gpu.barrier
    scf.if %leader {
      nvgpu.tma.async.store %tile to %map[%c0, %c0] : memref<2x32xf32, 3> -> !map
      nvvm.cp.async.bulk.commit.group
      nvvm.cp.async.bulk.wait_group 0
    }
    gpu.return
  }
}

// -----

// CHECK: store_faulty: fault
// The async proxy may not see the stores.
!map = !nvgpu.tensormap.descriptor<tensor = memref<2x32xf32, 3>, swizzle = none, l2promo = none,
                                   oob = zero, interleave = none>
gpu.module @kernels {
  memref.global "private" @tile : memref<2x32xf32, 3>
  gpu.func @store_faulty(%map: !map, %value: f32) kernel
      attributes {known_block_size = array<i32: 32, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %t = gpu.thread_id x
    %leader = arith.cmpi eq, %t, %c0 : index
    %tile = memref.get_global @tile : memref<2x32xf32, 3>
    memref.store %value, %tile[%c0, %t] : memref<2x32xf32, 3>
    gpu.barrier
    scf.if %leader {
      // expected-error @below {{[missing-fence]}}
      nvgpu.tma.async.store %tile to %map[%c0, %c0] : memref<2x32xf32, 3> -> !map
      nvvm.cp.async.bulk.commit.group
      nvvm.cp.async.bulk.wait_group 0
    }
    gpu.return
  }
}

// -----

// CHECK: product: proved
!tile = memref<64x64xf16, 3>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = swizzle_128b, l2promo = none,
                                   oob = zero, interleave = none>
!operand = !nvgpu.warpgroup.descriptor<tensor = !tile>
!sum = !nvgpu.warpgroup.accumulator<fragmented = vector<64x64xf32>>
gpu.module @kernels {
  memref.global "private" @a : !tile
  memref.global "private" @b : !tile
  gpu.func @product(%map: !map, %value: f16) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c2 = arith.constant 2 : index
    %t = gpu.thread_id x
    %row = arith.divui %t, %c2 : index
    %column = arith.remui %t, %c2 : index
    %a = memref.get_global @a : !tile
    %b = memref.get_global @b : !tile
    %left = nvgpu.warpgroup.generate.descriptor %a, %map : !tile, !map -> !operand
    %right = nvgpu.warpgroup.generate.descriptor %b, %map : !tile, !map -> !operand
    %zero = nvgpu.warpgroup.mma.init.accumulator -> !sum
    %sum = nvgpu.warpgroup.mma %left, %right, %zero {transposeB, waitGroup = 1 : i64} : !operand, !operand, !sum -> !sum
    nvvm.wgmma.wait.group.sync.aligned 0
    gpu.barrier
    memref.store %value, %a[%row, %column] : !tile
    gpu.return
  }
}

// -----

// CHECK: product_faulty: fault
// The operand is overwritten before the product has read it.
!tile = memref<64x64xf16, 3>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = swizzle_128b, l2promo = none,
                                   oob = zero, interleave = none>
!operand = !nvgpu.warpgroup.descriptor<tensor = !tile>
!sum = !nvgpu.warpgroup.accumulator<fragmented = vector<64x64xf32>>
gpu.module @kernels {
  memref.global "private" @a : !tile
  memref.global "private" @b : !tile
  gpu.func @product_faulty(%map: !map, %value: f16) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c2 = arith.constant 2 : index
    %t = gpu.thread_id x
    %row = arith.divui %t, %c2 : index
    %column = arith.remui %t, %c2 : index
    %a = memref.get_global @a : !tile
    %b = memref.get_global @b : !tile
    %left = nvgpu.warpgroup.generate.descriptor %a, %map : !tile, !map -> !operand
    %right = nvgpu.warpgroup.generate.descriptor %b, %map : !tile, !map -> !operand
    %zero = nvgpu.warpgroup.mma.init.accumulator -> !sum
    %sum = nvgpu.warpgroup.mma %left, %right, %zero {transposeB, waitGroup = 1 : i64} : !operand, !operand, !sum -> !sum
    gpu.barrier
    // expected-error @below {{[async-race]}}
    memref.store %value, %a[%row, %column] : !tile
    gpu.return
  }
}
