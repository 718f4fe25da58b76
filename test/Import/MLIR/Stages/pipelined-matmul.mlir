// A matmul whose operands reach shared memory by asynchronous copies, three steps
// ahead of their use. Each operand has three 16x16 tiles there.
// RUN: python3 %S/Inputs/stages.py %s %t | FileCheck %s --match-full-lines
// RUN: grep -qF 'nvvm.cp.async.wait.group 2' %t/nvvm.mlir

// CHECK:      forall: proved, block 8x8x1, shared 6144
// CHECK-NEXT: blocks: proved, block 8x8x1, shared 6144
// CHECK-NEXT: threads: proved, block 8x8x1, shared 6144
// CHECK-NEXT: globals: proved, block 8x8x1, shared 6144
// CHECK-NEXT: async: proved, block 8x8x1, shared 6144
// CHECK-NEXT: pipelined: proved, block 8x8x1, shared 6144
// CHECK-NEXT: outlined: proved, block 8x8x1, shared 6144
// CHECK-NEXT: nvvm: proved, block 8x8x1, shared 6144
// CHECK-NEXT: pipelined-stripped: fault, block 8x8x1, shared 6144
// CHECK-NEXT: pipelined-repaired: proved, block 8x8x1, shared 6144
// CHECK-NEXT: nvvm-stripped: fault, block 8x8x1, shared 6144
// CHECK-NEXT: nvvm-repaired: proved, block 8x8x1, shared 6144

!a = tensor<32x128xf32>
!b = tensor<128x32xf32>
!c = tensor<32x32xf32>
func.func @matmul(%a: !a, %b: !b, %c: !c) -> !c {
  %product = linalg.matmul ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %product : !c
}

// -----

!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @forall(%root: !op {transform.consumed}) {
    %matmul = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
    %tile, %blocks = transform.structured.tile_using_forall %matmul tile_sizes [16, 16]
      (mapping = [#gpu.block<y>, #gpu.block<x>]) : (!op) -> (!op, !op)
    %step, %loop = transform.structured.tile_using_for %tile tile_sizes [0, 0, 16]
      : (!op) -> (!op, !op)
    %operands = transform.get_operand %step[0, 1] : (!op) -> !transform.any_value
    // Upstream's pipeliner crashes on a memory space that is not an integer.
    transform.structured.promote_tensor to 3 %operands : !transform.any_value
    %module = transform.bufferization.one_shot_bufferize layout{IdentityLayoutMap} %root
      {bufferize_function_boundaries = true, memcpy_op = "linalg.copy"} : (!op) -> !op
    %function = transform.structured.match ops{["func.func"]} in %module : (!op) -> !op
    transform.apply_patterns to %function {
      transform.apply_patterns.canonicalization
    } {apply_cse} : !op
    transform.bufferization.buffer_loop_hoisting %function : !op
    %tiles = transform.structured.match ops{["memref.alloc"]} in %module
      : (!op) -> !transform.op<"memref.alloc">
    transform.memref.multibuffer %tiles {factor = 3 : i64, skip_analysis}
      : (!transform.op<"memref.alloc">) -> !op
    %copies = transform.structured.match ops{["linalg.copy"]} in %module : (!op) -> !op
    transform.structured.tile_using_forall %copies num_threads [16, 4]
      (mapping = [#gpu.thread<linear_dim_1>, #gpu.thread<linear_dim_0>]) : (!op) -> (!op, !op)
    %product = transform.structured.match ops{["linalg.matmul"]} in %module : (!op) -> !op
    transform.structured.tile_using_forall %product num_threads [8, 8]
      (mapping = [#gpu.thread<y>, #gpu.thread<x>]) : (!op) -> (!op, !op)
    transform.yield
  }

  transform.named_sequence @blocks(%root: !op {transform.readonly}) {
    %function = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
    transform.gpu.map_forall_to_blocks %function generate_gpu_launch : (!op) -> !op
    transform.yield
  }

  transform.named_sequence @threads(%root: !op {transform.readonly}) {
    %launch = transform.structured.match ops{["gpu.launch"]} in %root : (!op) -> !op
    transform.gpu.map_nested_forall_to_threads %launch block_dims = [8, 8, 1] : (!op) -> !op
    transform.yield
  }

  transform.named_sequence @globals(%root: !op {transform.readonly}) {
    %function = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
    transform.apply_registered_pass "promote-buffers-to-stack"
      with options = {"max-alloc-size-in-bytes" = 4096} to %function : (!op) -> !op
    %buffers = transform.structured.match ops{["memref.alloca"]} in %root
      : (!op) -> !transform.op<"memref.alloca">
    transform.memref.alloca_to_global %buffers : (!transform.op<"memref.alloca">) -> (!op, !op)
    transform.yield
  }

  transform.named_sequence @async(%root: !op {transform.readonly}) {
    %function = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
    %vectorised = transform.structured.vectorize_children_and_apply_patterns %function
      : (!op) -> !op
    transform.apply_patterns to %vectorised {
      transform.apply_patterns.vector.cast_away_vector_leading_one_dim
      transform.apply_patterns.memref.fold_memref_alias_ops
      transform.apply_patterns.canonicalization
    } : !op
    transform.nvgpu.create_async_groups %vectorised {bypass_l1} : (!op) -> !op
    transform.yield
  }

  transform.named_sequence @pipelined(%root: !op {transform.readonly}) {
    %loop = transform.structured.match ops{["scf.for"]} in %root : (!op) -> !op
    transform.nvgpu.pipeline_shared_memory_copies failures(propagate) %loop {depth = 3}
      : (!op) -> !op
    transform.yield
  }
}
