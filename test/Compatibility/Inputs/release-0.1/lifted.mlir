#alias_scope_domain = #llvm.alias_scope_domain<id = distinct[0]<>, description = "_ZN7AscendC8TQueBindILNS_9TPositionE0ELS1_9ELi1ELi0EE11AllocTensorIfEENS_11LocalTensorIT_EEv">
#alias_scope_domain1 = #llvm.alias_scope_domain<id = distinct[1]<>, description = "_ZN7AscendC8TQueBindILNS_9TPositionE0ELS1_9ELi1ELi0EE5DeQueIfEENS_11LocalTensorIT_EEv">
#alias_scope = #llvm.alias_scope<id = distinct[2]<>, domain = #alias_scope_domain, description = "_ZN7AscendC8TQueBindILNS_9TPositionE0ELS1_9ELi1ELi0EE11AllocTensorIfEENS_11LocalTensorIT_EEv: argument 0">
#alias_scope1 = #llvm.alias_scope<id = distinct[3]<>, domain = #alias_scope_domain1, description = "_ZN7AscendC8TQueBindILNS_9TPositionE0ELS1_9ELi1ELi0EE5DeQueIfEENS_11LocalTensorIT_EEv: argument 0">
module attributes {dlti.dl_spec = #dlti.dl_spec<!llvm.ptr<6> = dense<32> : vector<4xi64>, i64 = dense<64> : vector<2xi64>, i128 = dense<128> : vector<2xi64>, i256 = dense<256> : vector<2xi64>, !llvm.ptr = dense<64> : vector<4xi64>, i1 = dense<8> : vector<2xi64>, i8 = dense<8> : vector<2xi64>, i16 = dense<16> : vector<2xi64>, i32 = dense<32> : vector<2xi64>, f16 = dense<16> : vector<2xi64>, f64 = dense<64> : vector<2xi64>, f128 = dense<128> : vector<2xi64>, "dlti.endianness" = "little", "dlti.legal_int_widths" = array<i32: 16, 32, 64>>, llvm.ident = "Debian clang version 22.1.8 (1~deb12u1)", llvm.module_asm = [], llvm.target_triple = "nvptx64-nvidia-cuda"} {
  llvm.module_flags [#llvm.mlir.module_flag<warning, "Debug Info Version", 3 : i32>, #llvm.mlir.module_flag<error, "wchar_size", 4 : i32>, #llvm.mlir.module_flag<min, "PIC Level", 2 : i32>, #llvm.mlir.module_flag<max, "PIE Level", 2 : i32>, #llvm.mlir.module_flag<max, "uwtable", 2 : i32>]
  llvm.func ptx_kernelcc @queued(%arg0: !llvm.ptr, %arg1: i32) attributes {dso_local, passthrough = [["target-cpu", "ascend910b"]], target_cpu = "ascend910b"} {
    %0 = llvm.mlir.constant(0 : i64) : i64
    %1 = llvm.mlir.constant(256 : i64) : i64
    %2 = llvm.mlir.constant(2 : i64) : i64
    %3 = llvm.mlir.constant(1024 : i64) : i64
    %4 = llvm.mlir.constant(1 : i64) : i64
    %5 = llvm.mlir.constant(6 : i64) : i64
    %6 = llvm.mlir.constant(4 : i64) : i64
    %7 = llvm.mlir.constant(5 : i64) : i64
    %8 = llvm.mlir.constant(262146 : i64) : i64
    %9 = llvm.mlir.constant(7 : i64) : i64
    %10 = llvm.mlir.constant(8 : i64) : i64
    %11 = llvm.mlir.constant(262145 : i64) : i64
    %12 = llvm.mlir.constant(9 : i64) : i64
    %c0 = arith.constant 0 : index
    %13 = pipe.core index(%c0)
    %14 = arith.index_cast %13 : index to i64
    %15 = llvm.mul %14, %1 overflow<nsw> : i64
    %16 = llvm.getelementptr inbounds %arg0[%15] : (!llvm.ptr, i64) -> !llvm.ptr, f32
    %c2 = arith.constant 2 : index
    %c1024 = arith.constant 1024 : index
    %17 = pipe.buffer UB, %c2, %c1024
    %18 = arith.index_cast %17 : index to i64
    %19 = llvm.sext %arg1 : i32 to i64
    %c1 = arith.constant 1 : index
    %20 = arith.index_cast %19 : i64 to index
    %21 = pipe.buffer UB, %c1, %20
    llvm.intr.experimental.noalias.scope.decl #alias_scope
    %22 = arith.index_cast %18 : i64 to index
    %23 = pipe.take MTE2 -> V, %22
    %24 = arith.index_cast %23 : index to i64
    %c0_0 = arith.constant 0 : index
    %25 = pipe.core runs(%c0_0)
    %26 = arith.index_cast %25 : index to i64
    %27 = llvm.icmp "ne" %26, %0 : i64
    llvm.cond_br %27, ^bb2, ^bb1
  ^bb1:  // pred: ^bb0
    llvm.br ^bb3
  ^bb2:  // pred: ^bb0
    %28 = llvm.ptrtoint %16 : !llvm.ptr to i64
    %29 = arith.index_cast %28 : i64 to index
    %c1024_1 = arith.constant 1024 : index
    %c1_2 = arith.constant 1 : index
    %c0_3 = arith.constant 0 : index
    %c1024_4 = arith.constant 1024 : index
    %30 = pipe.access MTE2, 1, %29, %c1024_1, %c1_2, %c0_3, %c1024_4
    %31 = arith.index_cast %24 : i64 to index
    %c1024_5 = arith.constant 1024 : index
    %c1_6 = arith.constant 1 : index
    %c0_7 = arith.constant 0 : index
    %c1024_8 = arith.constant 1024 : index
    %32 = pipe.access MTE2, 262146, %31, %c1024_5, %c1_6, %c0_7, %c1024_8
    llvm.br ^bb3
  ^bb3:  // 2 preds: ^bb1, ^bb2
    %33 = arith.index_cast %24 : i64 to index
    %34 = arith.index_cast %18 : i64 to index
    pipe.enqueue MTE2 -> V, %33, %34
    llvm.intr.experimental.noalias.scope.decl #alias_scope1
    %35 = arith.index_cast %18 : i64 to index
    %36 = pipe.dequeue MTE2 -> V, %35
    %37 = arith.index_cast %36 : index to i64
    %c0_9 = arith.constant 0 : index
    %38 = pipe.core runs(%c0_9)
    %39 = arith.index_cast %38 : index to i64
    %40 = llvm.icmp "ne" %39, %0 : i64
    llvm.cond_br %40, ^bb5, ^bb4
  ^bb4:  // pred: ^bb3
    llvm.br ^bb6
  ^bb5:  // pred: ^bb3
    %41 = arith.index_cast %37 : i64 to index
    %c1024_10 = arith.constant 1024 : index
    %c1_11 = arith.constant 1 : index
    %c0_12 = arith.constant 0 : index
    %c1024_13 = arith.constant 1024 : index
    %42 = pipe.access V, 2, %41, %c1024_10, %c1_11, %c0_12, %c1024_13
    %43 = arith.index_cast %37 : i64 to index
    %c1024_14 = arith.constant 1024 : index
    %c1_15 = arith.constant 1 : index
    %c0_16 = arith.constant 0 : index
    %c1024_17 = arith.constant 1024 : index
    %44 = pipe.access V, 262145, %43, %c1024_14, %c1_15, %c0_16, %c1024_17
    llvm.br ^bb6
  ^bb6:  // 2 preds: ^bb4, ^bb5
    %45 = arith.index_cast %37 : i64 to index
    %46 = arith.index_cast %18 : i64 to index
    pipe.free MTE2 -> V, %45, %46
    llvm.return
  }
  llvm.func ptx_kernelcc @flagged(%arg0: !llvm.ptr) attributes {dso_local, passthrough = [["target-cpu", "ascend910b"]], target_cpu = "ascend910b"} {
    %0 = llvm.mlir.constant(0 : i64) : i64
    %1 = llvm.mlir.constant(1 : i64) : i64
    %2 = llvm.mlir.constant(1024 : i64) : i64
    %3 = llvm.mlir.constant(5 : i64) : i64
    %4 = llvm.mlir.constant(4 : i64) : i64
    %5 = llvm.mlir.constant(262146 : i64) : i64
    %6 = llvm.mlir.constant(2 : i64) : i64
    %7 = llvm.mlir.constant(262145 : i64) : i64
    %c1 = arith.constant 1 : index
    %c1024 = arith.constant 1024 : index
    %8 = pipe.buffer UB, %c1, %c1024
    %9 = arith.index_cast %8 : index to i64
    %c0 = arith.constant 0 : index
    %10 = pipe.core runs(%c0)
    %11 = arith.index_cast %10 : index to i64
    %12 = llvm.icmp "ne" %11, %0 : i64
    llvm.cond_br %12, ^bb2, ^bb1
  ^bb1:  // pred: ^bb0
    llvm.br ^bb3
  ^bb2:  // pred: ^bb0
    %13 = llvm.ptrtoint %arg0 : !llvm.ptr to i64
    %14 = arith.index_cast %13 : i64 to index
    %c1024_0 = arith.constant 1024 : index
    %c1_1 = arith.constant 1 : index
    %c0_2 = arith.constant 0 : index
    %c1024_3 = arith.constant 1024 : index
    %15 = pipe.access MTE2, 1, %14, %c1024_0, %c1_1, %c0_2, %c1024_3
    %16 = arith.index_cast %9 : i64 to index
    %c1024_4 = arith.constant 1024 : index
    %c1_5 = arith.constant 1 : index
    %c0_6 = arith.constant 0 : index
    %c1024_7 = arith.constant 1024 : index
    %17 = pipe.access MTE2, 262146, %16, %c1024_4, %c1_5, %c0_6, %c1024_7
    llvm.br ^bb3
  ^bb3:  // 2 preds: ^bb1, ^bb2
    %c0_8 = arith.constant 0 : index
    pipe.set_flag MTE2 -> V, %c0_8
    %c0_9 = arith.constant 0 : index
    pipe.wait_flag MTE2 -> V, %c0_9
    %c0_10 = arith.constant 0 : index
    %18 = pipe.core runs(%c0_10)
    %19 = arith.index_cast %18 : index to i64
    %20 = llvm.icmp "ne" %19, %0 : i64
    llvm.cond_br %20, ^bb5, ^bb4
  ^bb4:  // pred: ^bb3
    llvm.br ^bb6
  ^bb5:  // pred: ^bb3
    %21 = arith.index_cast %9 : i64 to index
    %c1024_11 = arith.constant 1024 : index
    %c1_12 = arith.constant 1 : index
    %c0_13 = arith.constant 0 : index
    %c1024_14 = arith.constant 1024 : index
    %22 = pipe.access V, 2, %21, %c1024_11, %c1_12, %c0_13, %c1024_14
    %23 = arith.index_cast %9 : i64 to index
    %c1024_15 = arith.constant 1024 : index
    %c1_16 = arith.constant 1 : index
    %c0_17 = arith.constant 0 : index
    %c1024_18 = arith.constant 1024 : index
    %24 = pipe.access V, 262145, %23, %c1024_15, %c1_16, %c0_17, %c1024_18
    llvm.br ^bb6
  ^bb6:  // 2 preds: ^bb4, ^bb5
    llvm.return
  }
  llvm.func ptx_kernelcc @racy(%arg0: !llvm.ptr) attributes {dso_local, passthrough = [["target-cpu", "ascend910b"]], target_cpu = "ascend910b"} {
    %0 = llvm.mlir.constant(0 : i64) : i64
    %1 = llvm.mlir.constant(1 : i64) : i64
    %2 = llvm.mlir.constant(1024 : i64) : i64
    %3 = llvm.mlir.constant(5 : i64) : i64
    %4 = llvm.mlir.constant(4 : i64) : i64
    %5 = llvm.mlir.constant(262146 : i64) : i64
    %6 = llvm.mlir.constant(2 : i64) : i64
    %7 = llvm.mlir.constant(262145 : i64) : i64
    %c1 = arith.constant 1 : index
    %c1024 = arith.constant 1024 : index
    %8 = pipe.buffer UB, %c1, %c1024
    %9 = arith.index_cast %8 : index to i64
    %c0 = arith.constant 0 : index
    %10 = pipe.core runs(%c0)
    %11 = arith.index_cast %10 : index to i64
    %12 = llvm.icmp "ne" %11, %0 : i64
    llvm.cond_br %12, ^bb2, ^bb1
  ^bb1:  // pred: ^bb0
    llvm.br ^bb3
  ^bb2:  // pred: ^bb0
    %13 = llvm.ptrtoint %arg0 : !llvm.ptr to i64
    %14 = arith.index_cast %13 : i64 to index
    %c1024_0 = arith.constant 1024 : index
    %c1_1 = arith.constant 1 : index
    %c0_2 = arith.constant 0 : index
    %c1024_3 = arith.constant 1024 : index
    %15 = pipe.access MTE2, 1, %14, %c1024_0, %c1_1, %c0_2, %c1024_3
    %16 = arith.index_cast %9 : i64 to index
    %c1024_4 = arith.constant 1024 : index
    %c1_5 = arith.constant 1 : index
    %c0_6 = arith.constant 0 : index
    %c1024_7 = arith.constant 1024 : index
    %17 = pipe.access MTE2, 262146, %16, %c1024_4, %c1_5, %c0_6, %c1024_7
    llvm.br ^bb3
  ^bb3:  // 2 preds: ^bb1, ^bb2
    %c0_8 = arith.constant 0 : index
    %18 = pipe.core runs(%c0_8)
    %19 = arith.index_cast %18 : index to i64
    %20 = llvm.icmp "ne" %19, %0 : i64
    llvm.cond_br %20, ^bb5, ^bb4
  ^bb4:  // pred: ^bb3
    llvm.br ^bb6
  ^bb5:  // pred: ^bb3
    %21 = arith.index_cast %9 : i64 to index
    %c1024_9 = arith.constant 1024 : index
    %c1_10 = arith.constant 1 : index
    %c0_11 = arith.constant 0 : index
    %c1024_12 = arith.constant 1024 : index
    %22 = pipe.access V, 2, %21, %c1024_9, %c1_10, %c0_11, %c1024_12
    %23 = arith.index_cast %9 : i64 to index
    %c1024_13 = arith.constant 1024 : index
    %c1_14 = arith.constant 1 : index
    %c0_15 = arith.constant 0 : index
    %c1024_16 = arith.constant 1024 : index
    %24 = pipe.access V, 262145, %23, %c1024_13, %c1_14, %c0_15, %c1024_16
    llvm.br ^bb6
  ^bb6:  // 2 preds: ^bb4, ^bb5
    llvm.return
  }
  llvm.func ptx_kernelcc @stuck(%arg0: !llvm.ptr) attributes {dso_local, passthrough = [["target-cpu", "ascend910b"]], target_cpu = "ascend910b"} {
    %0 = llvm.mlir.constant(0 : i64) : i64
    %1 = llvm.mlir.constant(1 : i64) : i64
    %2 = llvm.mlir.constant(1024 : i64) : i64
    %3 = llvm.mlir.constant(5 : i64) : i64
    %4 = llvm.mlir.constant(4 : i64) : i64
    %5 = llvm.mlir.constant(262146 : i64) : i64
    %6 = llvm.mlir.constant(2 : i64) : i64
    %7 = llvm.mlir.constant(262145 : i64) : i64
    %c1 = arith.constant 1 : index
    %c1024 = arith.constant 1024 : index
    %8 = pipe.buffer UB, %c1, %c1024
    %9 = arith.index_cast %8 : index to i64
    %c0 = arith.constant 0 : index
    %10 = pipe.core runs(%c0)
    %11 = arith.index_cast %10 : index to i64
    %12 = llvm.icmp "ne" %11, %0 : i64
    llvm.cond_br %12, ^bb2, ^bb1
  ^bb1:  // pred: ^bb0
    llvm.br ^bb3
  ^bb2:  // pred: ^bb0
    %13 = llvm.ptrtoint %arg0 : !llvm.ptr to i64
    %14 = arith.index_cast %13 : i64 to index
    %c1024_0 = arith.constant 1024 : index
    %c1_1 = arith.constant 1 : index
    %c0_2 = arith.constant 0 : index
    %c1024_3 = arith.constant 1024 : index
    %15 = pipe.access MTE2, 1, %14, %c1024_0, %c1_1, %c0_2, %c1024_3
    %16 = arith.index_cast %9 : i64 to index
    %c1024_4 = arith.constant 1024 : index
    %c1_5 = arith.constant 1 : index
    %c0_6 = arith.constant 0 : index
    %c1024_7 = arith.constant 1024 : index
    %17 = pipe.access MTE2, 262146, %16, %c1024_4, %c1_5, %c0_6, %c1024_7
    llvm.br ^bb3
  ^bb3:  // 2 preds: ^bb1, ^bb2
    %c0_8 = arith.constant 0 : index
    pipe.wait_flag MTE2 -> V, %c0_8
    %c0_9 = arith.constant 0 : index
    %18 = pipe.core runs(%c0_9)
    %19 = arith.index_cast %18 : index to i64
    %20 = llvm.icmp "ne" %19, %0 : i64
    llvm.cond_br %20, ^bb5, ^bb4
  ^bb4:  // pred: ^bb3
    llvm.br ^bb6
  ^bb5:  // pred: ^bb3
    %21 = arith.index_cast %9 : i64 to index
    %c1024_10 = arith.constant 1024 : index
    %c1_11 = arith.constant 1 : index
    %c0_12 = arith.constant 0 : index
    %c1024_13 = arith.constant 1024 : index
    %22 = pipe.access V, 2, %21, %c1024_10, %c1_11, %c0_12, %c1024_13
    %23 = arith.index_cast %9 : i64 to index
    %c1024_14 = arith.constant 1024 : index
    %c1_15 = arith.constant 1 : index
    %c0_16 = arith.constant 0 : index
    %c1024_17 = arith.constant 1024 : index
    %24 = pipe.access V, 262145, %23, %c1024_14, %c1_15, %c0_16, %c1024_17
    llvm.br ^bb6
  ^bb6:  // 2 preds: ^bb4, ^bb5
    llvm.return
  }
  llvm.func @kopt_pipe_core(i64 {llvm.noundef}, i64 {llvm.noundef}) -> i64 attributes {passthrough = [["no-trapping-math", "true"], ["stack-protector-buffer-size", "8"]]}
  llvm.func @kopt_pipe_buffer(i64 {llvm.noundef}, i64 {llvm.noundef}, i64 {llvm.noundef}) -> i64 attributes {passthrough = [["no-trapping-math", "true"], ["stack-protector-buffer-size", "8"]]}
  llvm.func @kopt_pipe_sync(i64 {llvm.noundef}, i64 {llvm.noundef}, i64 {llvm.noundef}, i64 {llvm.noundef}, i64 {llvm.noundef}) -> i64 attributes {passthrough = [["no-trapping-math", "true"], ["stack-protector-buffer-size", "8"]]}
  llvm.func @kopt_pipe_access(i64 {llvm.noundef}, i64 {llvm.noundef}, i64 {llvm.noundef}, i64 {llvm.noundef}, i64 {llvm.noundef}, i64 {llvm.noundef}, i64 {llvm.noundef}) -> i64 attributes {passthrough = [["no-trapping-math", "true"], ["stack-protector-buffer-size", "8"]]}
}

