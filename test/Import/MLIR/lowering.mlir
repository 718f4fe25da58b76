// The gpu dialect and its NVVM lowering get the same verdicts at the same lines.
// DEFINE: %{verify} = kernel-opt --verify-sync --arch=sm_80 --block=64 --register-source=estimate -split-input-file
// RUN: %exits 1 %{verify} %s 2> %t.errors | FileCheck %s
// RUN: FileCheck %s --check-prefix=FAULT --implicit-check-not=error: < %t.errors
// RUN: mlir-opt %s -split-input-file -mlir-print-debuginfo -expand-strided-metadata -lower-affine \
// RUN:   -convert-scf-to-cf -convert-gpu-to-nvvm -reconcile-unrealized-casts -o %t.mlir
// RUN: not grep -E 'gpu.barrier|memref.load' %t.mlir
// RUN: %exits 1 %{verify} %t.mlir 2> %t.errors | FileCheck %s
// RUN: FileCheck %s --check-prefix=FAULT --implicit-check-not=error: < %t.errors

!tile = memref<128xf32, #gpu.address_space<workgroup>>
!upper = memref<64xf32, strided<[1], offset: 32>, #gpu.address_space<workgroup>>
gpu.module @kernels {
  // CHECK-LABEL: subview (sm_80)
  // CHECK: sync fault
  gpu.func @subview(%out: memref<64xf32>, %v: f32) workgroup(%tile: !tile) kernel {
    %t = gpu.thread_id x
    %upper = memref.subview %tile[32] [64] [1] : !tile to !upper
    memref.store %v, %upper[%t] : !upper
    // FAULT: lowering.mlir:[[#@LINE+1]]:{{.*}} error: {{.*}} [shared-race]
    %read = memref.load %tile[%t] : !tile
    memref.store %read, %out[%t] : memref<64xf32>
    gpu.return
  }

  // CHECK-LABEL: subview_fixed (sm_80)
  // CHECK: sync proved
  gpu.func @subview_fixed(%out: memref<64xf32>, %v: f32) workgroup(%tile: !tile) kernel {
    %t = gpu.thread_id x
    %upper = memref.subview %tile[32] [64] [1] : !tile to !upper
    memref.store %v, %upper[%t] : !upper
    gpu.barrier
    %read = memref.load %tile[%t] : !tile
    memref.store %read, %out[%t] : memref<64xf32>
    gpu.return
  }
}

// -----

!bytes = memref<?xi8, #gpu.address_space<workgroup>>
!floats = memref<64xf32, #gpu.address_space<workgroup>>
!shorts = memref<64xi16, #gpu.address_space<workgroup>>
gpu.module @kernels {
  // CHECK-LABEL: views (sm_80)
  // CHECK: sync fault
  gpu.func @views(%f: f32, %s: i16) kernel {
    %t = gpu.thread_id x
    %c0 = arith.constant 0 : index
    %offset = arith.constant 252 : index
    %bytes = gpu.dynamic_shared_memory : !bytes
    %floats = memref.view %bytes[%c0][] : !bytes to !floats
    %shorts = memref.view %bytes[%offset][] : !bytes to !shorts
    memref.store %f, %floats[%t] : !floats
    // FAULT: lowering.mlir:[[#@LINE+1]]:{{.*}} error: {{.*}} [shared-race]
    memref.store %s, %shorts[%t] : !shorts
    gpu.return
  }

  // CHECK-LABEL: views_fixed (sm_80)
  // CHECK: sync proved
  gpu.func @views_fixed(%f: f32, %s: i16) kernel {
    %t = gpu.thread_id x
    %c0 = arith.constant 0 : index
    %offset = arith.constant 256 : index
    %bytes = gpu.dynamic_shared_memory : !bytes
    %floats = memref.view %bytes[%c0][] : !bytes to !floats
    %shorts = memref.view %bytes[%offset][] : !bytes to !shorts
    memref.store %f, %floats[%t] : !floats
    memref.store %s, %shorts[%t] : !shorts
    gpu.return
  }
}

// -----

gpu.module @kernels {
  // CHECK-LABEL: vectors (sm_80)
  // CHECK: sync fault
  gpu.func @vectors(%out: memref<?xf32>, %v: vector<4xf32>) kernel {
    %t = gpu.thread_id x
    %step = arith.constant 3 : index
    %at = arith.muli %t, %step : index
    // FAULT: lowering.mlir:[[#@LINE+1]]:{{.*}} error: {{.*}} [global-race]
    vector.store %v, %out[%at] : memref<?xf32>, vector<4xf32>
    gpu.return
  }

  // CHECK-LABEL: vectors_fixed (sm_80)
  // CHECK: sync proved
  gpu.func @vectors_fixed(%out: memref<?xf32>, %v: vector<4xf32>) kernel {
    %t = gpu.thread_id x
    %step = arith.constant 4 : index
    %at = arith.muli %t, %step : index
    vector.store %v, %out[%at] : memref<?xf32>, vector<4xf32>
    gpu.return
  }
}

// -----

!tile = memref<64xf32, #gpu.address_space<workgroup>>
gpu.module @kernels {
  // CHECK-LABEL: next_trip (sm_80)
  // CHECK: sync fault
  gpu.func @next_trip(%data: memref<?x64xf32>, %n: index) workgroup(%tile: !tile) kernel {
    %t = gpu.thread_id x
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %mirror = affine.apply affine_map<(t) -> (63 - t)>(%t)
    scf.for %i = %c0 to %n step %c1 {
      %v = memref.load %data[%i, %t] : memref<?x64xf32>
      // The barrier belongs before the next trip's store, not before the load.
      // FAULT: lowering.mlir:[[#@LINE+1]]:{{.*}} error: {{.*}} [shared-race]
      memref.store %v, %tile[%t] : !tile
      gpu.barrier
      %w = memref.load %tile[%mirror] : !tile
      memref.store %w, %data[%i, %t] : memref<?x64xf32>
    }
    gpu.return
  }

  // CHECK-LABEL: next_trip_fixed (sm_80)
  // CHECK: sync proved
  gpu.func @next_trip_fixed(%data: memref<?x64xf32>, %n: index) workgroup(%tile: !tile) kernel {
    %t = gpu.thread_id x
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %mirror = affine.apply affine_map<(t) -> (63 - t)>(%t)
    scf.for %i = %c0 to %n step %c1 {
      %v = memref.load %data[%i, %t] : memref<?x64xf32>
      memref.store %v, %tile[%t] : !tile
      gpu.barrier
      %w = memref.load %tile[%mirror] : !tile
      memref.store %w, %data[%i, %t] : memref<?x64xf32>
      gpu.barrier
    }
    gpu.return
  }
}

// -----

gpu.module @kernels {
  // CHECK-LABEL: between_blocks (sm_80)
  // CHECK: sync fault
  gpu.func @between_blocks(%total: memref<1xf32>, %v: f32) kernel {
    %t = gpu.thread_id x
    %c0 = arith.constant 0 : index
    %b = gpu.block_id x
    %mine = arith.cmpi eq, %t, %b : index
    scf.if %mine {
      %old = memref.load %total[%c0] : memref<1xf32>
      %new = arith.addf %old, %v : f32
      // FAULT: lowering.mlir:[[#@LINE+1]]:{{.*}} error: {{.*}} [global-race]
      memref.store %new, %total[%c0] : memref<1xf32>
    }
    gpu.return
  }

  // CHECK-LABEL: between_blocks_fixed (sm_80)
  // CHECK: sync proved
  gpu.func @between_blocks_fixed(%total: memref<1xf32>, %v: f32) kernel {
    %t = gpu.thread_id x
    %c0 = arith.constant 0 : index
    %b = gpu.block_id x
    %mine = arith.cmpi eq, %t, %b : index
    scf.if %mine {
      %old = memref.atomic_rmw addf %v, %total[%c0] : (f32, memref<1xf32>) -> f32
    }
    gpu.return
  }
}

// -----

gpu.module @kernels {
  // CHECK-LABEL: divergent (sm_80)
  // CHECK: sync fault
  gpu.func @divergent(%counts: memref<64xi32>) kernel {
    %t = gpu.thread_id x
    %c0 = arith.constant 0 : index
    %zero = arith.constant 0 : i32
    %count = memref.load %counts[%t] : memref<64xi32>
    %any = arith.cmpi ne, %count, %zero : i32
    scf.if %any {
      // FAULT: lowering.mlir:[[#@LINE+1]]:{{.*}} error: {{.*}} [barrier-divergence]
      gpu.barrier
    }
    gpu.barrier
    gpu.return
  }

  // CHECK-LABEL: divergent_fixed (sm_80)
  // CHECK: sync proved
  gpu.func @divergent_fixed(%counts: memref<64xi32>) kernel {
    %t = gpu.thread_id x
    %c0 = arith.constant 0 : index
    %zero = arith.constant 0 : i32
    %count = memref.load %counts[%c0] : memref<64xi32>
    %any = arith.cmpi ne, %count, %zero : i32
    scf.if %any {
      gpu.barrier
    }
    gpu.barrier
    gpu.return
  }
}

// -----

gpu.module @kernels {
  // CHECK-LABEL: shuffle (sm_80)
  // CHECK: sync fault
  gpu.func @shuffle(%out: memref<64xf32>, %v: f32) kernel {
    %t = gpu.thread_id x
    %one = arith.constant 1 : i32
    %width = arith.constant 32 : i32
    %limit = arith.constant 16 : index
    %active = arith.cmpi ult, %t, %limit : index
    scf.if %active {
      // FAULT: lowering.mlir:[[#@LINE+1]]:{{.*}} error: {{.*}} [warp-mask]
      %other, %valid = gpu.shuffle xor %v, %one, %width : f32
      memref.store %other, %out[%t] : memref<64xf32>
    }
    gpu.barrier
    gpu.return
  }

  // CHECK-LABEL: shuffle_fixed (sm_80)
  // CHECK: sync proved
  gpu.func @shuffle_fixed(%out: memref<64xf32>, %v: f32) kernel {
    %t = gpu.thread_id x
    %one = arith.constant 1 : i32
    %width = arith.constant 32 : i32
    %limit = arith.constant 32 : index
    %active = arith.cmpi ult, %t, %limit : index
    scf.if %active {
      %other, %valid = gpu.shuffle xor %v, %one, %width : f32
      memref.store %other, %out[%t] : memref<64xf32>
    }
    gpu.barrier
    gpu.return
  }
}
