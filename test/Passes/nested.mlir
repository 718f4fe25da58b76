// A pass under `gpu.module` sees the host's launches, and all modules reach one
// report, in the order of the source.
// RUN: kernel-opt --pass-pipeline='builtin.module(gpu.module(analyze-occupancy{arch=sm_80 registers=32}))' %s \
// RUN:   | FileCheck %s
// RUN: mlir-opt --load-pass-plugin=%mlir_plugin %s -o /dev/null \
// RUN:   --pass-pipeline='builtin.module(gpu.module(analyze-occupancy{arch=sm_80 registers=32 report=%t}))'
// RUN: FileCheck %s < %t

// CHECK: zeta (sm_80)
// CHECK-NEXT: occupancy 37.5%
// CHECK: launch block 256, grid 4096
// CHECK: alpha (sm_80)
// CHECK-NEXT: occupancy 50%
// CHECK: launch block 32, grid 4096
module attributes {gpu.container_module} {
  gpu.module @first {
    gpu.func @zeta() kernel { gpu.return }
  }
  gpu.module @empty {}
  gpu.module @second {
    gpu.func @alpha() kernel { gpu.return }
  }
  func.func @host() {
    %c1 = arith.constant 1 : index
    %c32 = arith.constant 32 : index
    %c256 = arith.constant 256 : index
    %grid = arith.constant 4096 : index
    %bytes = arith.constant 49152 : i32
    gpu.launch_func @second::@alpha blocks in (%grid, %c1, %c1) threads in (%c32, %c1, %c1)
    gpu.launch_func @first::@zeta blocks in (%grid, %c1, %c1) threads in (%c256, %c1, %c1)
        dynamic_shared_memory_size %bytes
    return
  }
}
