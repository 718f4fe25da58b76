// A block sums each row. Its 64 threads leave partial sums in shared memory, and
// one thread adds them up.
// RUN: python3 %S/Inputs/stages.py %s %t | FileCheck %s --match-full-lines

// CHECK:      forall: proved, block 64x1x1, shared 256
// CHECK-NEXT: buffers: proved, block 64x1x1, shared 256
// CHECK-NEXT: blocks: proved, block 64x1x1, shared 256
// CHECK-NEXT: threads: proved, block 64x1x1, shared 256
// CHECK-NEXT: globals: proved, block 64x1x1, shared 256
// CHECK-NEXT: outlined: proved, block 64x1x1, shared 256
// CHECK-NEXT: nvvm: proved, block 64x1x1, shared 256
// CHECK-NEXT: globals-stripped: fault, block 64x1x1, shared 256
// CHECK-NEXT: globals-repaired: proved, block 64x1x1, shared 256
// CHECK-NEXT: nvvm-stripped: fault, block 64x1x1, shared 256
// CHECK-NEXT: nvvm-repaired: proved, block 64x1x1, shared 256

!rows = tensor<8x512xf32>
!sums = tensor<8xf32>
func.func @sum(%rows: !rows, %sums: !sums) -> !sums {
  %result = linalg.reduce { arith.addf } ins(%rows : !rows) outs(%sums : !sums) dimensions = [1]
  return %result : !sums
}

// -----

!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @forall(%root: !op {transform.readonly}) {
    %reduce = transform.structured.match ops{["linalg.reduce"]} in %root : (!op) -> !op
    %row, %blocks = transform.structured.tile_using_forall %reduce tile_sizes [1]
      (mapping = [#gpu.block<x>]) : (!op) -> (!op, !op)
    %fill, %partial, %merge, %threads = transform.structured.tile_reduction_using_forall %row
      by num_threads = [0, 64] mapping = [#gpu.thread<x>] : (!op) -> (!op, !op, !op, !op)
    %empty = transform.get_operand %fill[1] : (!op) -> !transform.any_value
    transform.structured.promote_tensor to #gpu.address_space<workgroup> %empty
      : !transform.any_value
    transform.structured.tile_using_forall %fill num_threads [0, 64]
      (mapping = [#gpu.thread<x>]) : (!op) -> (!op, !op)
    transform.structured.tile_using_forall %merge num_threads [1]
      (mapping = [#gpu.thread<x>]) : (!op) -> (!op, !op)
    transform.yield
  }

  transform.named_sequence @buffers(%root: !op {transform.consumed}) {
    transform.bufferization.one_shot_bufferize layout{IdentityLayoutMap} %root
      {bufferize_function_boundaries = true, memcpy_op = "linalg.copy"} : (!op) -> !op
    transform.yield
  }

  transform.named_sequence @blocks(%root: !op {transform.readonly}) {
    %function = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
    transform.gpu.map_forall_to_blocks %function generate_gpu_launch : (!op) -> !op
    transform.yield
  }

  transform.named_sequence @threads(%root: !op {transform.readonly}) {
    %launch = transform.structured.match ops{["gpu.launch"]} in %root : (!op) -> !op
    transform.gpu.map_nested_forall_to_threads %launch block_dims = [64, 1, 1] : (!op) -> !op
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
}
