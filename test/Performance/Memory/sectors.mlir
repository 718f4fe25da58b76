// RUN: kernel-opt --analyze-memory --arch=sm_80 --register-source=estimate --block=128 -verify-diagnostics %s | FileCheck %s

gpu.module @kernels {
  // CHECK-LABEL: rows  (sm_80)
  // CHECK: index 1-D grid of 1-D blocks
  // CHECK: memory 2 of 2 accesses have no bank conflict and waste no sector
  gpu.func @rows(%in: memref<64x4096xf32>, %out: memref<4096xf32>) kernel {
    %c0 = arith.constant 0 : index
    %i = gpu.global_id x
    %value = memref.load %in[%c0, %i] : memref<64x4096xf32>
    memref.store %value, %out[%i] : memref<4096xf32>
    gpu.return
  }

  // CHECK-LABEL: columns  (sm_80)
  // CHECK: global load at line [[@LINE+5]]: 32 sectors per request, 896 B wasted
  gpu.func @columns(%in: memref<4096x64xf32>, %out: memref<4096xf32>) kernel {
    %c0 = arith.constant 0 : index
    %i = gpu.global_id x
    // expected-warning @below {{global load touches 32 sectors per request where 4 would do, and wastes 896 of 1,024 B [uncoalesced-access]}}
    %value = memref.load %in[%i, %c0] : memref<4096x64xf32>
    memref.store %value, %out[%i] : memref<4096xf32>
    gpu.return
  }

  // Each load leaves half of its sectors to the other, so nothing is lost.
  gpu.func @pairs(%in: memref<4096x2xf32>, %out: memref<4096xf32>) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %i = gpu.global_id x
    %x = memref.load %in[%i, %c0] : memref<4096x2xf32>
    %y = memref.load %in[%i, %c1] : memref<4096x2xf32>
    %sum = arith.addf %x, %y : f32
    memref.store %sum, %out[%i] : memref<4096xf32>
    gpu.return
  }

  gpu.func @runtime_pitch(%in: memref<?x?xf32>, %out: memref<?xf32>) kernel {
    %c0 = arith.constant 0 : index
    %i = gpu.global_id x
    // expected-remark @below {{if its run-time stride is large}}
    %value = memref.load %in[%i, %c0] : memref<?x?xf32>
    memref.store %value, %out[%i] : memref<?xf32>
    gpu.return
  }
}
