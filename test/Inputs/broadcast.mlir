gpu.module @kernels [#nvvm.target<chip = "sm_80">] {
  gpu.func @broadcast(%out: memref<64xf32>, %v: f32) workgroup(%tile: memref<64xf32, 3>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %t = gpu.thread_id x
    memref.store %v, %tile[%t] : memref<64xf32, 3>
    %0 = memref.load %tile[%c0] : memref<64xf32, 3>
    memref.store %0, %out[%t] : memref<64xf32>
    gpu.return
  }
}
