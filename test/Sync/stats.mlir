// --stats says which engine settled what. Alone, it and --print-model run the verifier.
// RUN: %exits 1 kernel-opt --stats --arch=sm_80 --block=64 --grid=1 --register-source=estimate %s 2>/dev/null | FileCheck %s
// RUN: %exits 1 kernel-opt --verify-sync --stats --print-model --arch=sm_80 --block=64 --grid=1 --report-format=json %s 2>/dev/null > %t.json
// RUN: jq -e '.kernels[0].sync | (.stats | map(.engine)) == ["lifter", "convergence", "race prover"] and .stats[2].steps > 0 and (.model[-3] | test("barrier 0"))' %t.json
// Neither changes a report that does not ask for it.
// RUN: %exits 1 kernel-opt --verify-sync --arch=sm_80 --block=64 --grid=1 --report-format=json %s 2>/dev/null > %t.json
// RUN: jq -e '.kernels[0].sync | keys == ["assumptions", "verdict"]' %t.json

gpu.module @kernels {
  // CHECK-LABEL: ordered (sm_80)
  // CHECK:      engines lifter: {{[0-9,]+}} steps; models 1; events 4
  // CHECK-NEXT: convergence: 0 steps; barriers and warp operations proved 1
  // CHECK-NEXT: race prover: {{[0-9,]+}} steps; pairs separated by a barrier 1; pairs refuted by the solver 2
  // CHECK-NOT:  replay
  gpu.func @ordered(%out: memref<64xf32>, %v: f32) workgroup(%tile: memref<64xf32, 3>) kernel {
    %c0 = arith.constant 0 : index
    %t = gpu.thread_id x
    memref.store %v, %tile[%t] : memref<64xf32, 3>
    gpu.barrier
    %first = memref.load %tile[%c0] : memref<64xf32, 3>
    memref.store %first, %out[%t] : memref<64xf32>
    gpu.return
  }

  // CHECK-LABEL: racing (sm_80)
  // CHECK:      race prover: {{[0-9,]+}} steps; potential faults 1
  // CHECK-NEXT: replay: {{[0-9,]+}} steps; faults confirmed 1
  gpu.func @racing(%out: memref<64xf32>, %v: f32) workgroup(%tile: memref<64xf32, 3>) kernel {
    %c0 = arith.constant 0 : index
    %t = gpu.thread_id x
    memref.store %v, %tile[%t] : memref<64xf32, 3>
    %first = memref.load %tile[%c0] : memref<64xf32, 3>
    memref.store %first, %out[%t] : memref<64xf32>
    gpu.return
  }
}
