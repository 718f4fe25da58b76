// RUN: kernel-opt --analyze-occupancy --register-source=estimate --arch=sm_80 -split-input-file %s | FileCheck %s

// 3 bytes, padding to 8, 16 bytes, padding to 128, 4 bytes.
// CHECK-LABEL: aligned  (sm_80)
// CHECK: shared 132 B static
gpu.module @kernels {
  gpu.func @aligned() workgroup(%a: memref<3xi8, 3>, %b: memref<2xf64, 3>,
                                %c: memref<1xf32, 3> {llvm.align = 128 : i64}) kernel {
    gpu.return
  }
}

// -----

// CHECK-LABEL: caller  (sm_80)
// CHECK: shared 400 B static (reached 400); 1 barrier
// CHECK-LABEL: bystander  (sm_80)
// CHECK: shared 0 B static; 0 barriers
gpu.module @kernels {
  memref.global "private" @reached : memref<100xf32, #gpu.address_space<workgroup>>
  memref.global "private" @unreached : memref<999xf32, #gpu.address_space<workgroup>>
  func.func @helper(%i: index) -> f32 {
    %buffer = memref.get_global @reached : memref<100xf32, #gpu.address_space<workgroup>>
    gpu.barrier
    %value = memref.load %buffer[%i] : memref<100xf32, #gpu.address_space<workgroup>>
    return %value : f32
  }
  gpu.func @caller(%out: memref<?xf32>) kernel {
    %i = gpu.thread_id x
    %value = func.call @helper(%i) : (index) -> f32
    memref.store %value, %out[%i] : memref<?xf32>
    gpu.return
  }
  gpu.func @bystander() kernel {
    gpu.return
  }
}

// -----

// The dynamic part starts on a multiple of 16.
// CHECK-LABEL: dynamic_kernel  (sm_80)
// CHECK: occupancy 12.5%: 2 blocks, 8 warps per SM; limited by shared memory
// CHECK: launch block 128, grid (host.arg0 + 127) / 128
// CHECK-NEXT: 65,536 B of dynamic shared memory
// CHECK: shared 16 B static
func.func @dynamic(%n: index) {
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  %bytes = arith.constant 65536 : i32
  %blocks = arith.ceildivui %n, %c128 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1)
             dynamic_shared_memory_size %bytes
             workgroup(%flag: memref<1xi32, #gpu.address_space<workgroup>>) {
    %raw = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
    %zero = arith.constant 0 : i8
    memref.store %zero, %raw[%tx] : memref<?xi8, #gpu.address_space<workgroup>>
    gpu.terminator
  }
  return
}

// -----

// A block-wide reduction takes a buffer of one element per warp.
// CHECK-LABEL: reduce  (sm_80)
// CHECK-NOT: rough
// CHECK: shared 128 B static {{.*}}; 1 barrier
gpu.module @kernels {
  gpu.func @reduce(%out: memref<?xf32>) kernel {
    %i = gpu.thread_id x
    %value = memref.load %out[%i] : memref<?xf32>
    %sum = gpu.all_reduce add %value {} : (f32) -> f32
    memref.store %sum, %out[%i] : memref<?xf32>
    gpu.return
  }
}

// -----

// CHECK-LABEL: lowered  (sm_80)
// CHECK: launch block 96 (attribute)
// CHECK: registers {{.*}}capped at 24
// CHECK: shared 48 B static (pairs 48); 4 barriers
llvm.mlir.global internal @pairs() {addr_space = 3 : i32} : !llvm.array<3 x struct<(i8, f64)>>
llvm.func @lowered() attributes {nvvm.kernel, nvvm.reqntid = array<i32: 96>, nvvm.maxnreg = 24 : i32} {
  %pairs = llvm.mlir.addressof @pairs : !llvm.ptr<3>
  %id = llvm.mlir.constant(3 : i32) : i32
  %count = llvm.mlir.constant(64 : i32) : i32
  llvm.store %id, %pairs : i32, !llvm.ptr<3>
  nvvm.barrier id = %id number_of_threads = %count
  llvm.return
}

// -----

// CHECK-LABEL: private_array  (sm_80)
// CHECK: local 256 B per thread
// CHECK-NEXT: an array (256 B) is indexed by
gpu.module @kernels {
  gpu.func @private_array(%out: memref<?xindex>)
      private(%table: memref<32xindex, #gpu.address_space<private>>) kernel {
    %i = gpu.thread_id x
    %j = memref.load %out[%i] : memref<?xindex>
    memref.store %j, %table[%i] : memref<32xindex, #gpu.address_space<private>>
    %value = memref.load %table[%j] : memref<32xindex, #gpu.address_space<private>>
    memref.store %value, %out[%i] : memref<?xindex>
    gpu.return
  }
}
