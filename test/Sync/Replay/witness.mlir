// A witness names the threads, the bytes, the launch and the repair.
// RUN: kernel-opt --verify-sync --arch=sm_80 --block=64 --register-source=estimate -split-input-file -verify-diagnostics %s

gpu.module @kernels {
  gpu.func @broadcast(%out: memref<64xf32>, %v: f32) workgroup(%tile: memref<64xf32, 3>) kernel {
    %c0 = arith.constant 0 : index
    %t = gpu.thread_id x
    // expected-note @below {{thread (0,0,0) of the same block writes those bytes, with no barrier between the accesses}}
    memref.store %v, %tile[%t] : memref<64xf32, 3>
    // expected-error @below {{read of 'workgroup#0[0]' races with a write by another thread [shared-race]}}
    // expected-note @below {{thread (1,0,0) reads shared bytes 0-3 of 'workgroup#0'}}
    // expected-note @below {{with block 64, grid 1}}
    // expected-note @below {{insert 'gpu.barrier' before this statement}}
    %first = memref.load %tile[%c0] : memref<64xf32, 3>
    memref.store %first, %out[%t] : memref<64xf32>
    gpu.return
  }

  gpu.func @broadcast_fixed(%out: memref<64xf32>, %v: f32) workgroup(%tile: memref<64xf32, 3>) kernel {
    %c0 = arith.constant 0 : index
    %t = gpu.thread_id x
    memref.store %v, %tile[%t] : memref<64xf32, 3>
    gpu.barrier
    %first = memref.load %tile[%c0] : memref<64xf32, 3>
    memref.store %first, %out[%t] : memref<64xf32>
    gpu.return
  }
}

// -----

// Unlike a CUDA barrier, gpu.barrier also needs the threads that have exited.
gpu.module @kernels {
  gpu.func @some_exit() kernel {
    %c63 = arith.constant 63 : index
    %t = gpu.thread_id x
    %stays = arith.cmpi ult, %t, %c63 : index
    scf.if %stays {
      // expected-error @below {{not every thread reaches this barrier [barrier-divergence]}}
      // expected-note @below {{thread (0,0,0) waits here}}
      // expected-note @below {{thread (63,0,0) of the same block has already returned}}
      // expected-note @below {{with block 64}}
      gpu.barrier
    }
    gpu.return
  }

  gpu.func @some_exit_nvvm() kernel {
    %c63 = arith.constant 63 : index
    %t = gpu.thread_id x
    %stays = arith.cmpi ult, %t, %c63 : index
    scf.if %stays {
      nvvm.barrier0
    }
    gpu.return
  }
}

// -----

gpu.module @kernels {
  gpu.func @scatter(%to: memref<64xindex>, %out: memref<?xindex>) kernel {
    %t = gpu.thread_id x
    %at = memref.load %to[%t] : memref<64xindex>
    // expected-remark @below {{cannot verify 'scatter'}}
    // expected-note @below {{says that the elements of an index array differ}}
    // expected-warning @below {{races with a write by another thread, for some contents of memory}}
    // expected-note @below {{writes global bytes}}
    // expected-note @below {{writes those bytes}}
    // expected-note @below {{with block 64, grid 1}}
    // expected-note @below {{give each thread its own element}}
    memref.store %t, %out[%at] : memref<?xindex>
    gpu.return
  }
}
