// Kernels in every supported dialect lower; one that cannot says so, and leaves
// its neighbours alone.
// RUN: kernel-opt --analyze-occupancy --register-source=estimate -allow-unregistered-dialect %s 2>%t.err \
// RUN:   | FileCheck %s --implicit-check-not=rough
// RUN: FileCheck %s --check-prefix=REMARK < %t.err
// REMARK-DAG: remark: no target in the input or the options; using sm_80 [default-target]
// REMARK-DAG: remark: 'for_amd' has no NVIDIA target

!shared = memref<128xf32, #gpu.address_space<workgroup>>
!map = !nvgpu.tensormap.descriptor<tensor = memref<32x32xf32, 3>, swizzle = none, l2promo = none, oob = zero, interleave = none>

gpu.module @two_targets [#nvvm.target<chip = "sm_75">, #nvvm.target<chip = "sm_90">] {
  // CHECK: vectors  (sm_75)
  // CHECK: occupancy 100%: 4 blocks, 32 warps
  // CHECK: vectors  (sm_90)
  // CHECK: occupancy 100%: 8 blocks, 64 warps
  gpu.func @vectors(%data: memref<1024xf32>) kernel {
    %pad = arith.constant 0.0 : f32
    affine.for %i = 0 to 1024 step 4 {
      %four = vector.transfer_read %data[%i], %pad : memref<1024xf32>, vector<4xf32>
      %sum = vector.reduction <add>, %four : vector<4xf32> into f32
      %total = gpu.subgroup_reduce add %sum : (f32) -> f32
      %root = math.exp %total : f32
      affine.store %root, %data[%i] : memref<1024xf32>
    }
    gpu.return
  }
}

gpu.module @no_target {
  // CHECK: copies  (sm_80)
  // CHECK: shared 512 B static
  gpu.func @copies(%in: memref<?xf32>, %map: !map) workgroup(%stage: !shared) kernel {
    %i = gpu.thread_id x
    nvgpu.tma.prefetch.descriptor %map : !map
    %copy = nvgpu.device_async_copy %in[%i], %stage[%i], 1 : memref<?xf32> to !shared
    %group = nvgpu.device_async_create_group %copy
    nvgpu.device_async_wait %group
    gpu.return
  }
  // CHECK: foreign  (sm_80)
  // CHECK: registers {{.*}}a rough guess{{.*}}cannot be lowered: 'other.op'
  // CHECK: shared 512 B static {{.*}}; 1 barrier
  gpu.func @foreign() workgroup(%stage: !shared) kernel {
    "other.op"(%stage) : (!shared) -> ()
    gpu.barrier
    gpu.return
  }
}

gpu.module @amd [#rocdl.target] {
  gpu.func @for_amd() kernel {
    gpu.return
  }
}
