// Kernels that are already lowered get NVVM's barriers, waits and fences.
// DEFINE: %{opt} = kernel-opt --arch=sm_90 --register-source=estimate
// RUN: %{opt} %s --insert-sync -o %t.mlir
// RUN: FileCheck %s --implicit-check-not=barrier --implicit-check-not=nvvm.bar. \
// RUN:   --implicit-check-not=nvvm.memory --implicit-check-not=wait < %t.mlir
// RUN: %{opt} %t.mlir --verify-sync --report-format=json \
// RUN:   | jq -e 'all(.kernels[]; .sync.verdict == "proved")'
// RUN: %{opt} %t.mlir --insert-sync | diff %t.mlir -

gpu.module @kernels {
  llvm.mlir.global internal @tile() {addr_space = 3 : i32, alignment = 16 : i64} : !llvm.array<64 x i32>
  llvm.mlir.global internal @flag(0 : i32) {addr_space = 1 : i32} : i32

  // CHECK-LABEL: llvm.func @across_warps(
  // CHECK: llvm.store
  // CHECK-NEXT: nvvm.barrier0
  llvm.func @across_warps(%in: !llvm.ptr<1>) attributes {gpu.kernel, nvvm.kernel, nvvm.reqntid = array<i32: 64, 1, 1>} {
    %t = nvvm.read.ptx.sreg.tid.x : i32
    %bits = llvm.mlir.constant(32 : i32) : i32
    %u = llvm.xor %t, %bits : i32
    %tile = llvm.mlir.addressof @tile : !llvm.ptr<3>
    %own = llvm.getelementptr %tile[%t] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32
    %other = llvm.getelementptr %tile[%u] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32
    %to = llvm.getelementptr %in[%t] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
    llvm.store %t, %own : i32, !llvm.ptr<3>
    %value = llvm.load %other : !llvm.ptr<3> -> i32
    llvm.store %value, %to : i32, !llvm.ptr<1>
    llvm.return
  }

  // CHECK-LABEL: llvm.func @within_a_warp(
  // CHECK: llvm.store
  // CHECK-NEXT: %[[ALL:.*]] = llvm.mlir.constant(-1 : i32)
  // CHECK-NEXT: nvvm.bar.warp.sync %[[ALL]]
  llvm.func @within_a_warp(%in: !llvm.ptr<1>) attributes {gpu.kernel, nvvm.kernel, nvvm.reqntid = array<i32: 64, 1, 1>} {
    %t = nvvm.read.ptx.sreg.tid.x : i32
    %bits = llvm.mlir.constant(1 : i32) : i32
    %u = llvm.xor %t, %bits : i32
    %tile = llvm.mlir.addressof @tile : !llvm.ptr<3>
    %own = llvm.getelementptr %tile[%t] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32
    %other = llvm.getelementptr %tile[%u] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32
    %to = llvm.getelementptr %in[%t] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
    llvm.store %t, %own : i32, !llvm.ptr<3>
    %value = llvm.load %other : !llvm.ptr<3> -> i32
    llvm.store %value, %to : i32, !llvm.ptr<1>
    llvm.return
  }

  // CHECK-LABEL: llvm.func @copied(
  // CHECK: nvvm.cp.async.commit.group
  // CHECK-NEXT: nvvm.cp.async.wait.group 0
  // CHECK-NEXT: nvvm.barrier0
  llvm.func @copied(%in: !llvm.ptr<1>) attributes {gpu.kernel, nvvm.kernel, nvvm.reqntid = array<i32: 64, 1, 1>} {
    %t = nvvm.read.ptx.sreg.tid.x : i32
    %bits = llvm.mlir.constant(32 : i32) : i32
    %u = llvm.xor %t, %bits : i32
    %tile = llvm.mlir.addressof @tile : !llvm.ptr<3>
    %own = llvm.getelementptr %tile[%t] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32
    %other = llvm.getelementptr %tile[%u] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32
    %to = llvm.getelementptr %in[%t] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
    nvvm.cp.async.shared.global %own, %to, 4, cache = ca : !llvm.ptr<3>, !llvm.ptr<1>
    nvvm.cp.async.commit.group
    %value = llvm.load %other : !llvm.ptr<3> -> i32
    llvm.store %value, %to : i32, !llvm.ptr<1>
    llvm.return
  }

  // Block 0 publishes a value, and block 1 waits for it.
  // CHECK-LABEL: gpu.func @published(
  // CHECK: llvm.store
  // CHECK-NEXT: nvvm.memory.barrier <gpu>
  // CHECK-NEXT: llvm.atomicrmw xchg
  gpu.func @published(%data: !llvm.ptr<1>, %out: !llvm.ptr<1>) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>, known_grid_size = array<i32: 2, 1, 1>} {
    %zero = llvm.mlir.constant(0 : i32) : i32
    %one = llvm.mlir.constant(1 : i32) : i32
    %flag = llvm.mlir.addressof @flag : !llvm.ptr<1>
    %b = nvvm.read.ptx.sreg.ctaid.x : i32
    %produces = llvm.icmp "eq" %b, %zero : i32
    llvm.cond_br %produces, ^produce, ^poll
  ^produce:
    llvm.store %one, %data : i32, !llvm.ptr<1>
    %old = llvm.atomicrmw xchg %flag, %one syncscope("device") monotonic : !llvm.ptr<1>, i32
    gpu.return
  ^poll:
    %seen = llvm.load %flag atomic syncscope("device") acquire {alignment = 4 : i64} : !llvm.ptr<1> -> i32
    %unset = llvm.icmp "eq" %seen, %zero : i32
    llvm.cond_br %unset, ^poll, ^consume
  ^consume:
    %value = llvm.load %data : !llvm.ptr<1> -> i32
    llvm.store %value, %out : i32, !llvm.ptr<1>
    gpu.return
  }
}
