// A `gpu.binary` has the resources of the module that it was compiled from.
// REQUIRES: cuda
// DEFINE: %{compile} = mlir-opt %s --convert-gpu-to-nvvm --reconcile-unrealized-casts --gpu-module-to-binary
// DEFINE: %{report} = kernel-opt --verify-sync --report-format=json \
// DEFINE:   | jq -r '.kernels[] | [.name, .arch, .resources.static_shared_bytes, .launches[0].block[0], .sync.verdict] | @tsv'
// RUN: %{compile}='format=isa' | %{report} | FileCheck %s -DVERDICT=unknown
// RUN: %{compile}='format=bin toolkit=%cuda' | %{report} | FileCheck %s -DVERDICT=unknown
// RUN: %{compile}='format=llvm' | %{report} | FileCheck %s -DVERDICT=proved
// CHECK: reverse sm_90 256 64 [[VERDICT]]

module attributes {gpu.container_module} {
  gpu.module @kernels [#nvvm.target<chip = "sm_90", features = "+ptx80">] {
    gpu.func @reverse(%data: memref<64xf32>) workgroup(%tile: memref<64xf32, 3>) kernel {
      %t = gpu.thread_id x
      %c63 = arith.constant 63 : index
      %mirror = arith.subi %c63, %t : index
      %v = memref.load %data[%t] : memref<64xf32>
      memref.store %v, %tile[%t] : memref<64xf32, 3>
      gpu.barrier
      %w = memref.load %tile[%mirror] : memref<64xf32, 3>
      memref.store %w, %data[%t] : memref<64xf32>
      gpu.return
    }
  }
  func.func @host(%data: memref<64xf32>) {
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    gpu.launch_func @kernels::@reverse blocks in (%c1, %c1, %c1) threads in (%c64, %c1, %c1)
        args(%data : memref<64xf32>)
    return
  }
}
