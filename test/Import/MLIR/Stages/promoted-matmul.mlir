// A matmul on buffers, whose operands are promoted to a 16x8 and an 8x16 tile of
// shared memory.
// RUN: python3 %S/Inputs/stages.py %s %t | FileCheck %s --match-full-lines

// CHECK:      forall: proved, block 8x8x1, shared 1024
// CHECK-NEXT: blocks: proved, block 8x8x1, shared 1024
// CHECK-NEXT: threads: proved, block 8x8x1, shared 1024
// CHECK-NEXT: globals: proved, block 8x8x1, shared 1024
// CHECK-NEXT: outlined: proved, block 8x8x1, shared 1024
// CHECK-NEXT: nvvm: proved, block 8x8x1, shared 1024
// CHECK-NEXT: globals-stripped: fault, block 8x8x1, shared 1024
// CHECK-NEXT: globals-repaired: proved, block 8x8x1, shared 1024
// CHECK-NEXT: nvvm-stripped: fault, block 8x8x1, shared 1024
// CHECK-NEXT: nvvm-repaired: proved, block 8x8x1, shared 1024

!a = memref<64x32xf32>
!b = memref<32x48xf32>
!c = memref<64x48xf32>
func.func @matmul(%a: !a, %b: !b, %c: !c) {
  linalg.matmul ins(%a, %b : !a, !b) outs(%c : !c)
  return
}

// -----

!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @forall(%root: !op {transform.readonly}) {
    %matmul = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
    %tile, %blocks = transform.structured.tile_using_forall %matmul tile_sizes [16, 16]
      (mapping = [#gpu.block<y>, #gpu.block<x>]) : (!op) -> (!op, !op)
    %step, %loop = transform.structured.tile_using_for %tile tile_sizes [0, 0, 8]
      : (!op) -> (!op, !op)
    %promoted = transform.structured.promote %step {operands_to_promote = [0, 1], use_alloca,
      memory_space = #gpu.address_space<workgroup>} : (!op) -> !op
    %copies = transform.structured.match ops{["linalg.copy"]} in %root : (!op) -> !op
    transform.structured.tile_using_forall %copies num_threads [8, 8]
      (mapping = [#gpu.thread<y>, #gpu.thread<x>]) : (!op) -> (!op, !op)
    transform.structured.tile_using_forall %promoted num_threads [8, 8]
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
    %buffers = transform.structured.match ops{["memref.alloca"]} in %root
      : (!op) -> !transform.op<"memref.alloca">
    transform.memref.alloca_to_global %buffers : (!transform.op<"memref.alloca">) -> (!op, !op)
    transform.yield
  }
}
