// Correct kernels that use each modelled operation of the `nvgpu` dialect.

!barriers = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>
!token = !nvgpu.mbarrier.token
!tile = memref<64x64xf16, 3>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = swizzle_128b, l2promo = none,
                                   oob = zero, interleave = none>
!operand = !nvgpu.warpgroup.descriptor<tensor = !tile>
!sums = !nvgpu.warpgroup.accumulator<fragmented = vector<64x64xf32>>

module attributes {gpu.container_module} {
  gpu.module @kernels [#nvvm.target<chip = "sm_90a">] {
    gpu.func @warp_product(%in: memref<32x8xf16>, %out: memref<32x2x2xf16>,
                           %scales: memref<32x1xf32>)
        workgroup(%rows: memref<32x8xf16, 3>) kernel
        attributes {known_block_size = array<i32: 32, 1, 1>} {
      %c0 = arith.constant 0 : index
      %zeros = arith.constant dense<0.0> : vector<2x2xf16>
      %pattern = arith.constant dense<0x4444> : vector<2xi16>
      %t = gpu.thread_id x
      %copy = nvgpu.device_async_copy %in[%t, %c0], %rows[%t, %c0], 8
          : memref<32x8xf16> to memref<32x8xf16, 3>
      %group = nvgpu.device_async_create_group %copy
      nvgpu.device_async_wait %group
      gpu.barrier
      %a = nvgpu.ldmatrix %rows[%t, %c0] {numTiles = 4 : i32, transpose = false}
          : memref<32x8xf16, 3> -> vector<4x2xf16>
      %b = nvgpu.ldmatrix %rows[%t, %c0] {numTiles = 2 : i32, transpose = true}
          : memref<32x8xf16, 3> -> vector<2x2xf16>
      %dense = nvgpu.mma.sync(%a, %b, %zeros) {mmaShape = [16, 8, 16]}
          : (vector<4x2xf16>, vector<2x2xf16>, vector<2x2xf16>) -> vector<2x2xf16>
      %sparse = nvgpu.mma.sp.sync(%a, %a, %dense) metadata(%pattern) {mmaShape = [16, 8, 32]}
          : (vector<4x2xf16>, vector<4x2xf16>, vector<2x2xf16>) -> vector<2x2xf16>
      vector.transfer_write %sparse, %out[%t, %c0, %c0] : vector<2x2xf16>, memref<32x2x2xf16>
      %scale = vector.load %scales[%t, %c0] : memref<32x1xf32>, vector<1xf32>
      %inverse = nvgpu.rcp %scale {rounding = approx, ftz} : vector<1xf32>
      vector.store %inverse, %scales[%t, %c0] : memref<32x1xf32>, vector<1xf32>
      gpu.return
    }

    // Each thread arrives twice, and the first arrival cannot end the phase.
    gpu.func @arrivals(%out: memref<32xi32>) workgroup(%row: memref<32xi32, 3>) kernel
        attributes {known_block_size = array<i32: 32, 1, 1>} {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c64 = arith.constant 64 : index
      %t = gpu.thread_id x
      %leads = arith.cmpi eq, %t, %c0 : index
      %barrier = nvgpu.mbarrier.create -> !barriers
      nvgpu.mbarrier.init %barrier[%c0], %c64, predicate = %leads : !barriers
      gpu.barrier
      %early = nvgpu.mbarrier.arrive.nocomplete %barrier[%c0], %c1 : !barriers -> !token
      %address = nvgpu.mbarrier.get %barrier[%c0] : !barriers -> i32
      memref.store %address, %row[%t] : memref<32xi32, 3>
      %token = nvgpu.mbarrier.arrive %barrier[%c0] : !barriers -> !token
      cf.br ^wait
    ^wait:
      %done = nvgpu.mbarrier.test.wait %barrier[%c0], %token : !barriers, !token
      cf.cond_br %done, ^read, ^wait
    ^read:
      %first = memref.load %row[%c0] : memref<32xi32, 3>
      memref.store %first, %out[%t] : memref<32xi32>
      gpu.return
    }

    gpu.func @warpgroup_product(%from: !map, %to: !map)
        workgroup(%tile: !tile {llvm.align = 1024 : i64}, %result: memref<64x64xf32, 3>) kernel
        attributes {known_block_size = array<i32: 128, 1, 1>} {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %bytes = arith.constant 8192 : index
      %ticks = arith.constant 100000 : index
      %even = arith.constant false
      %t = gpu.thread_id x
      %leads = arith.cmpi eq, %t, %c0 : index
      %barrier = nvgpu.mbarrier.create -> !barriers
      nvgpu.mbarrier.init %barrier[%c0], %c1, predicate = %leads : !barriers
      gpu.barrier
      scf.if %leads {
        nvgpu.tma.fence.descriptor %from : !map
        nvgpu.tma.prefetch.descriptor %to : !map
        nvgpu.mbarrier.arrive.expect_tx %barrier[%c0], %bytes : !barriers
        nvgpu.tma.async.load %from[%c0, %c0], %barrier[%c0] to %tile : !map, !barriers -> !tile
      }
      nvgpu.mbarrier.try_wait.parity %barrier[%c0], %even, %ticks : !barriers
      %operand = nvgpu.warpgroup.generate.descriptor %tile, %from : !tile, !map -> !operand
      %zeros = nvgpu.warpgroup.mma.init.accumulator -> !sums
      %sums = nvgpu.warpgroup.mma %operand, %operand, %zeros {transposeB, waitGroup = 0}
          : !operand, !operand, !sums -> !sums
      nvgpu.warpgroup.mma.store %sums, %result : !sums to memref<64x64xf32, 3>
      scf.if %leads {
        nvgpu.tma.async.store %tile to %to[%c0, %c0] : !tile -> !map
        nvvm.cp.async.bulk.commit.group
        nvvm.cp.async.bulk.wait_group 0
      }
      gpu.return
    }
  }

  func.func @host(%in: memref<*xf16>, %out: memref<*xf16>) {
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    %c128 = arith.constant 128 : index
    %from = nvgpu.tma.create.descriptor %in box[%c64, %c64] : memref<*xf16> -> !map
    %to = nvgpu.tma.create.descriptor %out box[%c64, %c64] : memref<*xf16> -> !map
    gpu.launch_func @kernels::@warpgroup_product blocks in (%c1, %c1, %c1)
        threads in (%c128, %c1, %c1) args(%from : !map, %to : !map)
    return
  }
}
