// A barrier after a flag is acquired, or before one is released, serves another
// stream, another GPU or the host, so it is never spare.
// RUN: kernel-opt --remove-redundant-sync --arch=sm_80 --block=256 --grid=4 %s 2>/dev/null | FileCheck %s
// RUN: kernel-opt --remove-redundant-sync --trust-assumptions --arch=sm_80 --block=256 --grid=4 %s 2>/dev/null | FileCheck %s

gpu.module @kernels {
  // One of two barriers is enough.
  // CHECK-LABEL: @waits
  // CHECK:     nvvm.barrier0
  // CHECK-NOT: nvvm.barrier0
  llvm.func @waits(%in: !llvm.ptr<1> {llvm.noalias}, %ready: !llvm.ptr<1> {llvm.noalias}) attributes {gpu.kernel, nvvm.kernel} {
    %t = nvvm.read.ptx.sreg.tid.x : i32
    %zero = llvm.mlir.constant(0 : i32) : i32
    %first = llvm.icmp "eq" %t, %zero : i32
    llvm.cond_br %first, ^poll, ^go
  ^poll:
    %flag = llvm.load %ready atomic acquire {alignment = 4 : i64} : !llvm.ptr<1> -> i32
    %no = llvm.icmp "eq" %flag, %zero : i32
    llvm.cond_br %no, ^poll, ^go
  ^go:
    nvvm.barrier0
    nvvm.barrier0
    %v = llvm.load volatile %in : !llvm.ptr<1> -> f32
    llvm.return
  }

  // CHECK-LABEL: @signals
  // CHECK: nvvm.barrier0
  llvm.func @signals(%out: !llvm.ptr<1> {llvm.noalias}, %done: !llvm.ptr<1> {llvm.noalias}) attributes {gpu.kernel, nvvm.kernel} {
    %t = nvvm.read.ptx.sreg.tid.x : i32
    %b = nvvm.read.ptx.sreg.ctaid.x : i32
    %zero = llvm.mlir.constant(0 : i32) : i32
    %one = llvm.mlir.constant(1 : i32) : i32
    %own = llvm.getelementptr %out[%b, %t] : (!llvm.ptr<1>, i32, i32) -> !llvm.ptr<1>, !llvm.array<256 x i32>
    llvm.store %t, %own : i32, !llvm.ptr<1>
    nvvm.barrier0
    %first = llvm.icmp "eq" %t, %zero : i32
    llvm.cond_br %first, ^signal, ^end
  ^signal:
    %flag = llvm.getelementptr %done[%b] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
    llvm.store %one, %flag atomic release {alignment = 4 : i64} : i32, !llvm.ptr<1>
    llvm.br ^end
  ^end:
    llvm.return
  }

  // An ordinary store is no flag, so here the barrier goes.
  // CHECK-LABEL: @stores
  // CHECK-NOT: nvvm.barrier0
  llvm.func @stores(%out: !llvm.ptr<1> {llvm.noalias}, %done: !llvm.ptr<1> {llvm.noalias}) attributes {gpu.kernel, nvvm.kernel} {
    %t = nvvm.read.ptx.sreg.tid.x : i32
    %b = nvvm.read.ptx.sreg.ctaid.x : i32
    %zero = llvm.mlir.constant(0 : i32) : i32
    %one = llvm.mlir.constant(1 : i32) : i32
    %own = llvm.getelementptr %out[%b, %t] : (!llvm.ptr<1>, i32, i32) -> !llvm.ptr<1>, !llvm.array<256 x i32>
    llvm.store %t, %own : i32, !llvm.ptr<1>
    nvvm.barrier0
    %first = llvm.icmp "eq" %t, %zero : i32
    llvm.cond_br %first, ^signal, ^end
  ^signal:
    %flag = llvm.getelementptr %done[%b] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
    llvm.store %one, %flag : i32, !llvm.ptr<1>
    llvm.br ^end
  ^end:
    llvm.return
  }
}
