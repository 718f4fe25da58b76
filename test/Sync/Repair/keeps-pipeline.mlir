// One wait for all copies after the prefetch would save a barrier, but would end
// the overlap of copying and computing.
// RUN: kernel-opt --insert-sync --arch=sm_80 --registers=32 %s 2> /dev/null \
// RUN:   | FileCheck %s --implicit-check-not=device_async_wait --implicit-check-not=cp.async.wait \
// RUN:       --implicit-check-not=gpu.barrier

!ring = memref<3x256xf32, 3>
!token = !nvgpu.device.async.token
gpu.module @kernels {
  gpu.func @three_stages(%in: memref<?x256xf32>, %out: memref<64xf32>, %steps: index)
      workgroup(%ring: !ring) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %zero = arith.constant 0.0 : f32
    %t = gpu.thread_id x
    %own = affine.apply affine_map<(t) -> (4 * t)>(%t)
    %far = affine.apply affine_map<(t) -> (255 - t)>(%t)
    %copy0 = nvgpu.device_async_copy %in[%c0, %own], %ring[%c0, %own], 4 : memref<?x256xf32> to !ring
    %group0 = nvgpu.device_async_create_group %copy0
    %copy1 = nvgpu.device_async_copy %in[%c1, %own], %ring[%c1, %own], 4 : memref<?x256xf32> to !ring
    %group1 = nvgpu.device_async_create_group %copy1
    // CHECK: scf.for
    // CHECK: nvgpu.device_async_wait {{.*}}numGroups = 1
    // CHECK: gpu.barrier
    // CHECK: nvgpu.device_async_copy
    %result:3 = scf.for %k = %c0 to %steps step %c1
        iter_args(%sum = %zero, %old = %group0, %new = %group1) -> (f32, !token, !token) {
      nvgpu.device_async_wait %old {numGroups = 1 : i32}
      %ahead = affine.apply affine_map<(k) -> (k + 2)>(%k)
      %filled = affine.apply affine_map<(k) -> ((k + 2) mod 3)>(%k)
      %copy = nvgpu.device_async_copy %in[%ahead, %own], %ring[%filled, %own], 4 : memref<?x256xf32> to !ring
      %group = nvgpu.device_async_create_group %copy
      %used = affine.apply affine_map<(k) -> (k mod 3)>(%k)
      %v = memref.load %ring[%used, %far] : !ring
      %next = arith.addf %sum, %v : f32
      scf.yield %next, %new, %group : f32, !token, !token
    }
    memref.store %result#0, %out[%t] : memref<64xf32>
    gpu.return
  }
}
