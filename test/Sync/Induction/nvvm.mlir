// Pipelines in the NVVM dialect. Each correct kernel is followed by its faulty twin.
// RUN: kernel-opt %s --verify-sync --arch=sm_90a --register-source=estimate -split-input-file \
// RUN:   -verify-diagnostics=only-expected --report-format=json > %t.json
// RUN: jq -r '.kernels[] | "\(.name): \(.sync.verdict)"' %t.json | FileCheck %s --match-full-lines

// CHECK: group: proved
gpu.module @kernels {
  llvm.mlir.global internal @tile() {addr_space = 3 : i32, alignment = 128 : i64} : !llvm.array<64 x i32>
  gpu.func @group(%in: !llvm.ptr<1>, %out: !llvm.ptr<1>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %t = nvvm.read.ptx.sreg.tid.x : i32
    %tile = llvm.mlir.addressof @tile : !llvm.ptr<3>
    %own = llvm.getelementptr %tile[%t] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32
    nvvm.cp.async.shared.global %own, %in, 4, cache = ca : !llvm.ptr<3>, !llvm.ptr<1>
    nvvm.cp.async.commit.group
    nvvm.cp.async.wait.group 0
    %value = llvm.load %own : !llvm.ptr<3> -> i32
    %to = llvm.getelementptr %out[%t] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
    llvm.store %value, %to : i32, !llvm.ptr<1>
    gpu.return
  }
}

// -----

// CHECK: group_faulty: fault
// A wait does not cover a copy that is in no group.
gpu.module @kernels {
  llvm.mlir.global internal @tile() {addr_space = 3 : i32, alignment = 128 : i64} : !llvm.array<64 x i32>
  gpu.func @group_faulty(%in: !llvm.ptr<1>, %out: !llvm.ptr<1>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %t = nvvm.read.ptx.sreg.tid.x : i32
    %tile = llvm.mlir.addressof @tile : !llvm.ptr<3>
    %own = llvm.getelementptr %tile[%t] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32
    nvvm.cp.async.shared.global %own, %in, 4, cache = ca : !llvm.ptr<3>, !llvm.ptr<1>
    nvvm.cp.async.wait.group 0
    // expected-error @below {{[async-race]}}
    %value = llvm.load %own : !llvm.ptr<3> -> i32
    %to = llvm.getelementptr %out[%t] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
    llvm.store %value, %to : i32, !llvm.ptr<1>
    gpu.return
  }
}

// -----

// CHECK: named: proved
gpu.module @kernels {
  gpu.func @named() kernel
      attributes {known_block_size = array<i32: 128, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %i1 = arith.constant 1 : i32
    %i64 = arith.constant 64 : i32
    %count = arith.constant 64 : i32
    %t = nvvm.read.ptx.sreg.tid.x : i32
    %takesPart = arith.cmpi ult, %t, %i64 : i32
    scf.if %takesPart {
      nvvm.barrier id = %i1 number_of_threads = %count
    }
    nvvm.barrier0
    gpu.return
  }
}

// -----

// CHECK: named_faulty: fault
// The barrier expects a third warp.
gpu.module @kernels {
  gpu.func @named_faulty() kernel
      attributes {known_block_size = array<i32: 128, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %i1 = arith.constant 1 : i32
    %i64 = arith.constant 64 : i32
    %count = arith.constant 96 : i32
    %t = nvvm.read.ptx.sreg.tid.x : i32
    %takesPart = arith.cmpi ult, %t, %i64 : i32
    scf.if %takesPart {
      // expected-error @below {{[barrier-deadlock]}}
      nvvm.barrier id = %i1 number_of_threads = %count
    }
    nvvm.barrier0
    gpu.return
  }
}

// -----

// CHECK: bulk: proved
gpu.module @kernels {
  llvm.mlir.global internal @tile() {addr_space = 3 : i32, alignment = 128 : i64} : !llvm.array<64 x i32>
  llvm.mlir.global internal @full() {addr_space = 3 : i32} : i64
  gpu.func @bulk(%in: !llvm.ptr<1>, %out: !llvm.ptr<1>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %i0 = arith.constant 0 : i32
    %i1 = arith.constant 1 : i32
    %i256 = arith.constant 256 : i32
    %i1000 = arith.constant 1000 : i32
    %bytes = arith.constant 256 : i32
    %t = nvvm.read.ptx.sreg.tid.x : i32
    %tile = llvm.mlir.addressof @tile : !llvm.ptr<3>
    %own = llvm.getelementptr %tile[%t] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32
    %full = llvm.mlir.addressof @full : !llvm.ptr<3>
    %leader = arith.cmpi eq, %t, %i0 : i32
    scf.if %leader {
      nvvm.mbarrier.init %full, %i1 : !llvm.ptr<3>, i32
      nvvm.fence.proxy {kind = #nvvm.proxy_kind<async>}
    }
    nvvm.barrier0
    scf.if %leader {
      nvvm.mbarrier.arrive.expect_tx %full, %bytes : !llvm.ptr<3>, i32
      %target = llvm.addrspacecast %tile : !llvm.ptr<3> to !llvm.ptr<7>
      nvvm.cp.async.bulk.shared.cluster.global %target, %in, %full, %i256 : !llvm.ptr<7>, !llvm.ptr<1>
    }
    nvvm.mbarrier.try_wait.parity %full, %i0, %i1000 : !llvm.ptr<3>, i32, i32
    %value = llvm.load %own : !llvm.ptr<3> -> i32
    %to = llvm.getelementptr %out[%t] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
    llvm.store %value, %to : i32, !llvm.ptr<1>
    gpu.return
  }
}

// -----

// CHECK: bulk_faulty: fault
// The phase expects more bytes than the copy brings.
gpu.module @kernels {
  llvm.mlir.global internal @tile() {addr_space = 3 : i32, alignment = 128 : i64} : !llvm.array<64 x i32>
  llvm.mlir.global internal @full() {addr_space = 3 : i32} : i64
  gpu.func @bulk_faulty(%in: !llvm.ptr<1>, %out: !llvm.ptr<1>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %i0 = arith.constant 0 : i32
    %i1 = arith.constant 1 : i32
    %i256 = arith.constant 256 : i32
    %i1000 = arith.constant 1000 : i32
    %bytes = arith.constant 272 : i32
    %t = nvvm.read.ptx.sreg.tid.x : i32
    %tile = llvm.mlir.addressof @tile : !llvm.ptr<3>
    %own = llvm.getelementptr %tile[%t] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32
    %full = llvm.mlir.addressof @full : !llvm.ptr<3>
    %leader = arith.cmpi eq, %t, %i0 : i32
    scf.if %leader {
      nvvm.mbarrier.init %full, %i1 : !llvm.ptr<3>, i32
      nvvm.fence.proxy {kind = #nvvm.proxy_kind<async>}
    }
    nvvm.barrier0
    scf.if %leader {
      nvvm.mbarrier.arrive.expect_tx %full, %bytes : !llvm.ptr<3>, i32
      %target = llvm.addrspacecast %tile : !llvm.ptr<3> to !llvm.ptr<7>
      nvvm.cp.async.bulk.shared.cluster.global %target, %in, %full, %i256 : !llvm.ptr<7>, !llvm.ptr<1>
    }
    // expected-error @below {{[barrier-deadlock]}}
    nvvm.mbarrier.try_wait.parity %full, %i0, %i1000 : !llvm.ptr<3>, i32, i32
    %value = llvm.load %own : !llvm.ptr<3> -> i32
    %to = llvm.getelementptr %out[%t] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
    llvm.store %value, %to : i32, !llvm.ptr<1>
    gpu.return
  }
}

// -----

// CHECK: tensor: proved
gpu.module @kernels {
  llvm.mlir.global internal @tile() {addr_space = 3 : i32, alignment = 128 : i64} : !llvm.array<64 x i32>
  llvm.mlir.global internal @full() {addr_space = 3 : i32} : i64
  gpu.func @tensor(%map: !llvm.ptr, %out: !llvm.ptr<1>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %i0 = arith.constant 0 : i32
    %i1 = arith.constant 1 : i32
    %i256 = arith.constant 256 : i32
    %i1000 = arith.constant 1000 : i32
    %t = nvvm.read.ptx.sreg.tid.x : i32
    %tile = llvm.mlir.addressof @tile : !llvm.ptr<3>
    %own = llvm.getelementptr %tile[%t] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32
    %full = llvm.mlir.addressof @full : !llvm.ptr<3>
    %leader = arith.cmpi eq, %t, %i0 : i32
    scf.if %leader {
      nvvm.mbarrier.init %full, %i1 : !llvm.ptr<3>, i32
      nvvm.fence.proxy {kind = #nvvm.proxy_kind<async>}
    }
    nvvm.barrier0
    scf.if %leader {
      nvvm.mbarrier.arrive.expect_tx %full, %i256 : !llvm.ptr<3>, i32
      %target = llvm.addrspacecast %tile : !llvm.ptr<3> to !llvm.ptr<7>
      nvvm.cp.async.bulk.tensor.shared.cluster.global %target, %map, %full, box[%i0, %i0] : !llvm.ptr<7>, !llvm.ptr
    }
    nvvm.mbarrier.try_wait.parity %full, %i0, %i1000 : !llvm.ptr<3>, i32, i32
    %value = llvm.load %own : !llvm.ptr<3> -> i32
    %to = llvm.getelementptr %out[%t] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
    llvm.store %value, %to : i32, !llvm.ptr<1>
    gpu.return
  }
}

// -----

// CHECK: tensor_faulty: fault
// A block barrier does not wait for a tensor copy.
gpu.module @kernels {
  llvm.mlir.global internal @tile() {addr_space = 3 : i32, alignment = 128 : i64} : !llvm.array<64 x i32>
  llvm.mlir.global internal @full() {addr_space = 3 : i32} : i64
  gpu.func @tensor_faulty(%map: !llvm.ptr, %out: !llvm.ptr<1>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %i0 = arith.constant 0 : i32
    %i1 = arith.constant 1 : i32
    %i256 = arith.constant 256 : i32
    %i1000 = arith.constant 1000 : i32
    %t = nvvm.read.ptx.sreg.tid.x : i32
    %tile = llvm.mlir.addressof @tile : !llvm.ptr<3>
    %own = llvm.getelementptr %tile[%t] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32
    %full = llvm.mlir.addressof @full : !llvm.ptr<3>
    %leader = arith.cmpi eq, %t, %i0 : i32
    scf.if %leader {
      nvvm.mbarrier.init %full, %i1 : !llvm.ptr<3>, i32
      nvvm.fence.proxy {kind = #nvvm.proxy_kind<async>}
    }
    nvvm.barrier0
    scf.if %leader {
      nvvm.mbarrier.arrive.expect_tx %full, %i256 : !llvm.ptr<3>, i32
      %target = llvm.addrspacecast %tile : !llvm.ptr<3> to !llvm.ptr<7>
      nvvm.cp.async.bulk.tensor.shared.cluster.global %target, %map, %full, box[%i0, %i0] : !llvm.ptr<7>, !llvm.ptr
    }
    nvvm.barrier0
    // expected-error @below {{[async-race]}}
    %value = llvm.load %own : !llvm.ptr<3> -> i32
    %to = llvm.getelementptr %out[%t] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
    llvm.store %value, %to : i32, !llvm.ptr<1>
    gpu.return
  }
}

// -----

// CHECK: store: proved
gpu.module @kernels {
  llvm.mlir.global internal @tile() {addr_space = 3 : i32, alignment = 128 : i64} : !llvm.array<64 x i32>
  gpu.func @store(%out: !llvm.ptr<1>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %i0 = arith.constant 0 : i32
    %i256 = arith.constant 256 : i32
    %t = nvvm.read.ptx.sreg.tid.x : i32
    %tile = llvm.mlir.addressof @tile : !llvm.ptr<3>
    %own = llvm.getelementptr %tile[%t] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32
    %leader = arith.cmpi eq, %t, %i0 : i32
    scf.if %leader {
      nvvm.cp.async.bulk.global.shared.cta %out, %tile, %i256 : !llvm.ptr<1>, !llvm.ptr<3>
      nvvm.cp.async.bulk.commit.group
      nvvm.cp.async.bulk.wait_group 0 {read}
    }
    nvvm.barrier0
    llvm.store %t, %own : i32, !llvm.ptr<3>
    gpu.return
  }
}

// -----

// CHECK: store_faulty: fault
// The tile is reused while a bulk store reads it.
gpu.module @kernels {
  llvm.mlir.global internal @tile() {addr_space = 3 : i32, alignment = 128 : i64} : !llvm.array<64 x i32>
  gpu.func @store_faulty(%out: !llvm.ptr<1>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %i0 = arith.constant 0 : i32
    %i256 = arith.constant 256 : i32
    %t = nvvm.read.ptx.sreg.tid.x : i32
    %tile = llvm.mlir.addressof @tile : !llvm.ptr<3>
    %own = llvm.getelementptr %tile[%t] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32
    %leader = arith.cmpi eq, %t, %i0 : i32
    scf.if %leader {
      nvvm.cp.async.bulk.global.shared.cta %out, %tile, %i256 : !llvm.ptr<1>, !llvm.ptr<3>
      nvvm.cp.async.bulk.commit.group
      nvvm.cp.async.bulk.wait_group 1 {read}
    }
    nvvm.barrier0
    // expected-error @below {{[async-race]}}
    llvm.store %t, %own : i32, !llvm.ptr<3>
    gpu.return
  }
}
