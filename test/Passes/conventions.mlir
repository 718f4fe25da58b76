// The passes publish their results as upstream's do.
// DEFINE: %{opt} = kernel-opt --arch=sm_80 --registers=32 --block=64 --grid=1 %s

// RUN: %exits 1 %{opt} --verify-sync --annotate -o %t.mlir > /dev/null 2>&1
// RUN: FileCheck %s --check-prefix=ANNOTATE < %t.mlir
// ANNOTATE: @clean{{.*}}kopt.sync = {assumptions = ["accesses are in bounds"{{.*}}], verdict = "proved"}
// ANNOTATE: @racy{{.*}}kopt.sync = {verdict = "fault"}
// ANNOTATE: @opaque{{.*}}kopt.sync = {reason = "{{.*}}elsewhere{{.*}}", verdict = "unknown"}

// RUN: %exits 1 %{opt} --verify-sync --remarks-filter=kernel-opt --remark-format=yaml \
// RUN:   --remarks-output-file=%t.yaml > /dev/null 2>&1
// RUN: FileCheck %s --check-prefix=REMARKS < %t.yaml
// REMARKS: !Passed
// REMARKS-NEXT: Pass: 'kernel-opt:verify-sync'
// REMARKS-NEXT: Name: sync-proved
// REMARKS: Name: global-race
// REMARKS: Name: sync-unknown

// RUN: %exits 1 %{opt} --verify-sync --mlir-pass-statistics 2>&1 | FileCheck %s --check-prefix=COUNTS
// COUNTS-DAG: (S) 3 num-kernels
// COUNTS-DAG: (S) 1 num-proved
// COUNTS-DAG: (S) 1 num-faults
// COUNTS-DAG: (S) 1 num-unknown

// A pass lists only its own options, but accepts those that release 0.1 gave it.
// RUN: mlir-opt --load-pass-plugin=%mlir_plugin %s -o /dev/null \
// RUN:   --pass-pipeline='builtin.module(analyze-memory{registers=32 sync-budget=2})'
// RUN: kernel-opt --help | sed -n '/--analyze-memory  /,/--analyze-occupancy  /p' > %t.help
// RUN: grep -e --registers= %t.help && not grep sync-budget %t.help
// RUN: %exits 2 %{opt} --analyze-memory=no-such=1 2>&1 | grep no-such

// A repair that cannot be judged is a warning, and a fault if proofs are required.
// RUN: %{opt} --insert-sync 2>&1 | FileCheck %s --check-prefix=UNDECIDED
// RUN: %exits 1 %{opt} --insert-sync --require-proof > /dev/null 2>&1
// RUN: %{opt} --insert-sync --require-proof --kernel='clean|racy' > /dev/null 2>&1
// UNDECIDED: warning: 'opaque' may still lack synchronisation{{.*}}[not-repaired]

gpu.module @kernels {
  gpu.func @clean(%data: memref<64xf32>, %v: f32) kernel {
    %t = gpu.thread_id x
    memref.store %v, %data[%t] : memref<64xf32>
    gpu.return
  }
  gpu.func @racy(%data: memref<64xf32>) kernel {
    %t = gpu.thread_id x
    %mirror = affine.apply affine_map<(t) -> (63 - t)>(%t)
    %v = memref.load %data[%mirror] : memref<64xf32>
    memref.store %v, %data[%t] : memref<64xf32>
    gpu.return
  }
  func.func private @elsewhere()
  gpu.func @opaque() kernel {
    func.call @elsewhere() : () -> ()
    gpu.return
  }
}
