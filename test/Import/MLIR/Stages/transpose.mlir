// A transpose through a 16x16 tile of shared memory. The tiles do not divide the
// matrix, so the vectorised copies are masked.
// RUN: python3 %S/Inputs/stages.py %s %t | FileCheck %s --match-full-lines
// RUN: grep -qF 'vector.mask' %t/masked.mlir

// CHECK:      forall: proved, block 4x16x1, shared 1024
// CHECK-NEXT: masked: proved, block 4x16x1, shared 1024
// CHECK-NEXT: blocks: proved, block 4x16x1, shared 1024
// CHECK-NEXT: threads: proved, block 4x16x1, shared 1024
// CHECK-NEXT: globals: proved, block 4x16x1, shared 1024
// CHECK-NEXT: transfers: proved, block 4x16x1, shared 1024
// CHECK-NEXT: outlined: proved, block 4x16x1, shared 1024
// CHECK-NEXT: nvvm: proved, block 4x16x1, shared 1024
// CHECK-NEXT: transfers-stripped: fault, block 4x16x1, shared 1024
// CHECK-NEXT: transfers-repaired: proved, block 4x16x1, shared 1024
// CHECK-NEXT: nvvm-stripped: fault, block 4x16x1, shared 1024
// CHECK-NEXT: nvvm-repaired: proved, block 4x16x1, shared 1024

!source = memref<40x56xf32>
!result = memref<56x40xf32>
func.func @transpose(%source: !source, %result: !result) {
  linalg.transpose ins(%source : !source) outs(%result : !result) permutation = [1, 0]
  return
}

// -----

!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @forall(%root: !op {transform.readonly}) {
    %transpose = transform.structured.match ops{["linalg.transpose"]} in %root : (!op) -> !op
    %tile, %blocks = transform.structured.tile_using_forall %transpose tile_sizes [16, 16]
      (mapping = [#gpu.block<y>, #gpu.block<x>]) : (!op) -> (!op, !op)
    %promoted = transform.structured.promote %tile {operands_to_promote = [0], use_alloca,
      memory_space = #gpu.address_space<workgroup>} : (!op) -> !op
    %copies = transform.structured.match ops{["linalg.copy"]} in %root : (!op) -> !op
    transform.structured.tile_using_forall %copies num_threads [16, 4]
      (mapping = [#gpu.thread<y>, #gpu.thread<x>]) : (!op) -> (!op, !op)
    transform.structured.tile_using_forall %promoted num_threads [16, 4]
      (mapping = [#gpu.thread<y>, #gpu.thread<x>]) : (!op) -> (!op, !op)
    transform.yield
  }

  transform.named_sequence @masked(%root: !op {transform.readonly}) {
    %copies = transform.structured.match ops{["linalg.copy"]} in %root : (!op) -> !op
    transform.structured.vectorize %copies vector_sizes [1, 4] : !op
    transform.yield
  }

  transform.named_sequence @blocks(%root: !op {transform.readonly}) {
    %function = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
    transform.gpu.map_forall_to_blocks %function generate_gpu_launch : (!op) -> !op
    transform.yield
  }

  transform.named_sequence @threads(%root: !op {transform.readonly}) {
    %launch = transform.structured.match ops{["gpu.launch"]} in %root : (!op) -> !op
    transform.gpu.map_nested_forall_to_threads %launch block_dims = [4, 16, 1] : (!op) -> !op
    transform.yield
  }

  transform.named_sequence @globals(%root: !op {transform.readonly}) {
    %buffers = transform.structured.match ops{["memref.alloca"]} in %root
      : (!op) -> !transform.op<"memref.alloca">
    transform.memref.alloca_to_global %buffers : (!transform.op<"memref.alloca">) -> (!op, !op)
    transform.yield
  }

  transform.named_sequence @transfers(%root: !op {transform.readonly}) {
    %function = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
    transform.apply_patterns to %function {
      transform.apply_patterns.vector.lower_masked_transfers
      transform.apply_patterns.vector.lower_create_mask
    } : !op
    transform.yield
  }
}
