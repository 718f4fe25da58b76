// Correct kernels that use each modelled operation of the `gpu` dialect, and
// the host code that launches them. `operations.py` adds the ids and sizes.

!shared = memref<?xi8, #gpu.address_space<workgroup>>
!row = memref<64xi32, #gpu.address_space<workgroup>>
!a = !gpu.mma_matrix<16x16xf16, "AOp">
!b = !gpu.mma_matrix<16x16xf16, "BOp">
!c = !gpu.mma_matrix<16x16xf16, "COp">

module attributes {gpu.container_module} {
  gpu.module @kernels [#nvvm.target<chip = "sm_90a">] {
    gpu.func @exchange(%data: memref<64xi32>) kernel {
      %c0 = arith.constant 0 : index
      %c63 = arith.constant 63 : index
      %t = gpu.thread_id x
      %bytes = gpu.dynamic_shared_memory : !shared
      %row = memref.view %bytes[%c0][] : !shared to !row
      %own = memref.load %data[%t] : memref<64xi32>
      memref.store %own, %row[%t] : !row
      gpu.barrier
      %mirror = arith.subi %c63, %t : index
      %other = memref.load %row[%mirror] : !row
      memref.store %other, %data[%t] : memref<64xi32>
      gpu.printf "%d\n", %other : i32
      gpu.return
    }

    gpu.func @collectives(%data: memref<64xi32>, %perWarp: memref<2xi32>) kernel
        attributes {known_block_size = array<i32: 64, 1, 1>} {
      %one = arith.constant 1 : i32
      %width = arith.constant 32 : i32
      %t = gpu.thread_id x
      %0 = memref.load %data[%t] : memref<64xi32>
      %1, %inRange = gpu.shuffle xor %0, %one, %width : i32
      %2, %inWidth = gpu.rotate %1, 3, 32 : i32
      %3 = gpu.subgroup_broadcast %2, specific_lane %one : i32
      %4 = gpu.subgroup_reduce add %3 uniform : (i32) -> i32
      %5 = gpu.all_reduce %4 uniform {
      ^bb0(%left: i32, %right: i32):
        %larger = arith.maxsi %left, %right : i32
        gpu.yield %larger : i32
      } : (i32) -> i32
      memref.store %5, %data[%t] : memref<64xi32>
      %lane = gpu.lane_id
      %warp = gpu.subgroup_id : index
      gpu.warp_execute_on_lane_0(%lane)[32] {
        memref.store %4, %perWarp[%warp] : memref<2xi32>
      }
      gpu.return
    }

    gpu.func @matrices(%in: memref<16x16xf16>, %out: memref<16x16xf16>) kernel
        attributes {known_block_size = array<i32: 32, 1, 1>} {
      %c0 = arith.constant 0 : index
      %half = arith.constant 0.5 : f16
      %a = gpu.subgroup_mma_load_matrix %in[%c0, %c0] {leadDimension = 16 : index}
          : memref<16x16xf16> -> !a
      %b = gpu.subgroup_mma_load_matrix %in[%c0, %c0] {leadDimension = 16 : index}
          : memref<16x16xf16> -> !b
      %c = gpu.subgroup_mma_constant_matrix %half : !c
      %product = gpu.subgroup_mma_compute %a, %b, %c : !a, !b -> !c
      %sum = gpu.subgroup_mma_elementwise addf %product, %c : (!c, !c) -> !c
      %first = gpu.subgroup_mma_extract_thread_local %sum[%c0] : !c -> f16
      %negated = arith.negf %first : f16
      %result = gpu.subgroup_mma_insert_thread_local %negated, %sum[%c0] : f16, !c -> !c
      gpu.subgroup_mma_store_matrix %result, %out[%c0, %c0] {leadDimension = 16 : index}
          : !c, memref<16x16xf16>
      gpu.return
    }
  }

  func.func @host(%host: memref<64xi32>) {
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    %zero = arith.constant 0 : i32
    %bytes = arith.constant 256 : i32
    %unranked = memref.cast %host : memref<64xi32> to memref<*xi32>
    gpu.set_default_device %zero
    gpu.host_register %unranked : memref<*xi32>
    %data = gpu.alloc() : memref<64xi32>
    gpu.memset %data, %zero : memref<64xi32>, i32
    gpu.launch blocks(%x, %y, %z) in (%gx = %c1, %gy = %c1, %gz = %c1)
        threads(%t, %u, %v) in (%bx = %c64, %by = %c1, %bz = %c1) {
      %number = arith.index_cast %t : index to i32
      memref.store %number, %data[%t] : memref<64xi32>
      gpu.terminator
    }
    gpu.launch_func @kernels::@exchange blocks in (%c1, %c1, %c1) threads in (%c64, %c1, %c1)
        dynamic_shared_memory_size %bytes args(%data : memref<64xi32>)
    gpu.memcpy %host, %data : memref<64xi32>, memref<64xi32>
    gpu.wait
    gpu.dealloc %data : memref<64xi32>
    gpu.host_unregister %unranked : memref<*xi32>
    return
  }
}
