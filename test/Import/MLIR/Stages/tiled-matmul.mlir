// A matmul on tensors, whose tiles do not divide it. A tile is cleared by rows and
// accumulated by squares, so a barrier must order the two in global memory.
// RUN: python3 %S/Inputs/stages.py %s %t | FileCheck %s --match-full-lines
// RUN: grep -qF 'tensor.parallel_insert_slice' %t/forall.mlir

// CHECK:      forall: proved, block 8x8x1, shared 0
// CHECK-NEXT: buffers: proved, block 8x8x1, shared 0
// CHECK-NEXT: blocks: proved, block 8x8x1, shared 0
// CHECK-NEXT: threads: proved, block 8x8x1, shared 0
// CHECK-NEXT: outlined: proved, block 8x8x1, shared 0
// CHECK-NEXT: nvvm: proved, block 8x8x1, shared 0
// CHECK-NEXT: threads-stripped: fault, block 8x8x1, shared 0
// CHECK-NEXT: threads-repaired: proved, block 8x8x1, shared 0
// CHECK-NEXT: nvvm-stripped: fault, block 8x8x1, shared 0
// CHECK-NEXT: nvvm-repaired: proved, block 8x8x1, shared 0

!a = tensor<40x32xf32>
!b = tensor<32x56xf32>
!c = tensor<40x56xf32>
func.func @matmul(%a: !a, %b: !b, %c: !c) -> !c {
  %zero = arith.constant 0.0 : f32
  %cleared = linalg.fill ins(%zero : f32) outs(%c : !c) -> !c
  %product = linalg.matmul ins(%a, %b : !a, !b) outs(%cleared : !c) -> !c
  return %product : !c
}

// -----

!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @forall(%root: !op {transform.readonly}) {
    %matmul = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
    %fill = transform.structured.match ops{["linalg.fill"]} in %root : (!op) -> !op
    %tile, %blocks = transform.structured.tile_using_forall %matmul tile_sizes [16, 16]
      (mapping = [#gpu.block<y>, #gpu.block<x>]) : (!op) -> (!op, !op)
    %fused, %loop = transform.structured.fuse_into_containing_op %fill into %blocks
      : (!op, !op) -> (!op, !op)
    transform.structured.tile_using_forall %fused num_threads [8]
      (mapping = [#gpu.thread<x>]) : (!op) -> (!op, !op)
    transform.structured.tile_using_forall %tile num_threads [8, 8]
      (mapping = [#gpu.thread<y>, #gpu.thread<x>]) : (!op) -> (!op, !op)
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
    transform.gpu.map_nested_forall_to_threads %launch block_dims = [8, 8, 1] : (!op) -> !op
    transform.yield
  }
}
