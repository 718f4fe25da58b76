// RUN: kernel-opt --analyze-occupancy --arch=sm_80 --register-source=estimate -split-input-file -verify-diagnostics %s

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @plain() kernel { gpu.return }
  }
  func.func @host() {
    %c1 = arith.constant 1 : index
    %c1024 = arith.constant 1024 : index
    %c1025 = arith.constant 1025 : index
    %most = arith.constant 166912 : i32
    %more = arith.constant 166913 : i32
    gpu.launch_func @kernels::@plain blocks in (%c1, %c1, %c1) threads in (%c1024, %c1, %c1) dynamic_shared_memory_size %most
    // expected-error @below {{a block of 1,025 threads is over the limit of 1,024 [launch-invalid]}}
    gpu.launch_func @kernels::@plain blocks in (%c1, %c1, %c1) threads in (%c1025, %c1, %c1)
    // expected-error @below {{166,913 B of dynamic shared memory is over the limit of 166,912 B on sm_80}}
    gpu.launch_func @kernels::@plain blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) dynamic_shared_memory_size %more
    return
  }
}

// -----

gpu.module @kernels {
  gpu.func @fits() workgroup(%all: memref<49152xi8, 3>) kernel { gpu.return }
  // expected-error @below {{49,153 B of static shared memory is over the limit of 49,152 B}}
  gpu.func @overflows() workgroup(%all: memref<49153xi8, 3>) kernel { gpu.return }
}
