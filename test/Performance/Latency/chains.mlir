// On 2.0 a result takes 24 cycles and an SM issues one warp a cycle.
// RUN: kernel-opt --analyze-latency --arch=sm_20 --block=64 -verify-diagnostics %s | FileCheck %s
// RUN: grep -v '^ *//' %s > %t.mlir
// RUN: kernel-opt --analyze-latency --arch=sm_20 --block=256 %t.mlir 2>&1 | not grep exposed
// RUN: kernel-opt --analyze-occupancy --analyze-latency --analyze-memory --arch=sm_20 --block=256 --report-format=json %t.mlir \
// RUN:   | jq -e '[.kernels[].launches[] | select(.memory) | .latency | [.warps_needed, .warps_to_hide_fully, .hidden]] == [[22, 24, true], [11, 12, true]]'

gpu.module @kernels {
  // CHECK-LABEL: one_chain  (sm_20)
  // CHECK: latency exposed: needs 22 warps per SM, has 16; its busiest resource is 67% used
  // CHECK-NEXT: it takes 24 warps (768 threads) to hide it fully
  gpu.func @one_chain(%out: memref<?xf32>, %a: f32, %n: index) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %i = gpu.global_id x
    %start = memref.load %out[%i] : memref<?xf32>
    %end = scf.for %step = %c0 to %n step %c1 iter_args(%x = %start) -> f32 {
      // expected-warning @below {{latency is exposed: 16 warps per SM use 67% of the busiest resource, and 22 are needed [exposed-latency]}}
      // expected-note @below {{cycles for this FP32 result, in a chain from one iteration to the next}}
      // expected-note @below {{22 warps per SM, through higher occupancy: 92% used}}
      // expected-note @below {{2 times the independent accumulators: 100% used}}
      // expected-note @below {{of the predicted time}}
      %next = arith.mulf %x, %a : f32
      scf.yield %next : f32
    }
    memref.store %end, %out[%i] : memref<?xf32>
    gpu.return
  }

  // CHECK-LABEL: two_chains  (sm_20)
  // CHECK: occupancy 33.3%
  // CHECK: latency hidden: needs 11 warps per SM, has 16
  // CHECK-NEXT: raising the occupancy won't help
  // CHECK-NEXT: it takes 12 warps (384 threads) to hide it fully
  gpu.func @two_chains(%out: memref<?xf32>, %a: f32, %n: index) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %i = gpu.global_id x
    %start = memref.load %out[%i] : memref<?xf32>
    %end:2 = scf.for %step = %c0 to %n step %c1 iter_args(%x = %start, %y = %a) -> (f32, f32) {
      %nextX = arith.mulf %x, %a : f32
      %nextY = arith.mulf %y, %start : f32
      scf.yield %nextX, %nextY : f32, f32
    }
    %sum = arith.addf %end#0, %end#1 : f32
    memref.store %sum, %out[%i] : memref<?xf32>
    gpu.return
  }
}
