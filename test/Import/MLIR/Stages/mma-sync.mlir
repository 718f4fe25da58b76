// A promoted matmul in which each of four warps gives a 16x8x16 step to `mma.sync`.
// RUN: python3 %S/Inputs/stages.py %s %t | FileCheck %s --match-full-lines
// RUN: grep -qF 'nvvm.mma.sync' %t/nvvm.mlir

// CHECK:      forall: proved, block 32x2x2, shared 1536
// CHECK-NEXT: blocks: proved, block 32x2x2, shared 1536
// CHECK-NEXT: threads: proved, block 32x2x2, shared 1536
// CHECK-NEXT: globals: proved, block 32x2x2, shared 1536
// CHECK-NEXT: outlined: proved, block 32x2x2, shared 1536
// CHECK-NEXT: nvvm: proved, block 32x2x2, shared 1536
// CHECK-NEXT: globals-stripped: fault, block 32x2x2, shared 1536
// CHECK-NEXT: globals-repaired: proved, block 32x2x2, shared 1536
// CHECK-NEXT: nvvm-stripped: fault, block 32x2x2, shared 1536
// CHECK-NEXT: nvvm-repaired: proved, block 32x2x2, shared 1536

!a = memref<64x64xf16>
!b = memref<64x32xf16>
!c = memref<64x32xf16>
func.func @matmul(%a: !a, %b: !b, %c: !c) {
  linalg.matmul ins(%a, %b : !a, !b) outs(%c : !c)
  return
}

// -----

!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @forall(%root: !op {transform.readonly}) {
    %matmul = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
    %tile, %blocks = transform.structured.tile_using_forall %matmul tile_sizes [32, 16]
      (mapping = [#gpu.block<y>, #gpu.block<x>]) : (!op) -> (!op, !op)
    %step, %loop = transform.structured.tile_using_for %tile tile_sizes [0, 0, 16]
      : (!op) -> (!op, !op)
    %promoted = transform.structured.promote %step {operands_to_promote = [0, 1], use_alloca,
      memory_space = #gpu.address_space<workgroup>} : (!op) -> !op
    %copies = transform.structured.match ops{["linalg.copy"]} in %root : (!op) -> !op
    transform.structured.tile_using_forall %copies num_threads [16, 8]
      (mapping = [#gpu.thread<linear_dim_1>, #gpu.thread<linear_dim_0>]) : (!op) -> (!op, !op)
    transform.structured.tile_using_forall %promoted tile_sizes [16, 8]
      (mapping = [#gpu.warp<z>, #gpu.warp<y>]) : (!op) -> (!op, !op)
    transform.yield
  }

  transform.named_sequence @blocks(%root: !op {transform.readonly}) {
    %function = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
    transform.gpu.map_forall_to_blocks %function generate_gpu_launch : (!op) -> !op
    transform.yield
  }

  // The mapping alone leaves a warp's whole step to each of its lanes, so the rewrite
  // belongs to the same stage. It takes `gpu.thread_id x` to be the lane.
  transform.named_sequence @threads(%root: !op {transform.readonly}) {
    %launch = transform.structured.match ops{["gpu.launch"]} in %root : (!op) -> !op
    transform.gpu.map_nested_forall_to_threads %launch block_dims = [32, 2, 2] : (!op) -> !op
    %matmul = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
    transform.nvgpu.rewrite_matmul_as_mma_sync %matmul : (!op) -> ()
    transform.yield
  }

  transform.named_sequence @globals(%root: !op {transform.readonly}) {
    %buffers = transform.structured.match ops{["memref.alloca"]} in %root
      : (!op) -> !transform.op<"memref.alloca">
    transform.memref.alloca_to_global %buffers : (!transform.op<"memref.alloca">) -> (!op, !op)
    transform.yield
  }
}
