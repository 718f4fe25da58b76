// A matmul that reaches `gpu.launch` through mapped `scf.parallel` loops. Each thread
// has its own results, so the kernel has no barrier and needs none. The tiles do
// not divide the matrix. The canonicaliser is left out, since it merges the two
// loops and drops their mappings.
// RUN: python3 %S/Inputs/stages.py %s %t --no-clean-up | FileCheck %s --match-full-lines
// RUN: grep -qF 'gpu.loop_dim_map' %t/parallel.mlir

// CHECK:      parallel: proved, block 8x8x1, shared 0
// CHECK-NEXT: launch: proved, block 8x8x1, shared 0
// CHECK-NEXT: outlined: proved, block 8x8x1, shared 0
// CHECK-NEXT: nvvm: proved, block 8x8x1, shared 0
// CHECK-NEXT: launch-stripped: proved, block 8x8x1, shared 0
// CHECK-NEXT: launch-repaired: proved, block 8x8x1, shared 0
// CHECK-NEXT: nvvm-stripped: proved, block 8x8x1, shared 0
// CHECK-NEXT: nvvm-repaired: proved, block 8x8x1, shared 0

!a = memref<30x16xf32>
!b = memref<16x44xf32>
!c = memref<30x44xf32>
func.func @matmul(%a: !a, %b: !b, %c: !c) {
  linalg.matmul ins(%a, %b : !a, !b) outs(%c : !c)
  return
}

// -----

!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @parallel(%root: !op {transform.readonly}) {
    %function = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
    %loops = transform.apply_registered_pass "convert-linalg-to-parallel-loops" to %function
      : (!op) -> !op
    %tiled = transform.apply_registered_pass "scf-parallel-loop-tiling"
      with options = {"parallel-loop-tile-sizes" = [8, 8], "no-min-max-bounds" = true}
      to %loops : (!op) -> !op
    transform.apply_registered_pass "gpu-map-parallel-loops" to %tiled : (!op) -> !op
    transform.yield
  }

  transform.named_sequence @launch(%root: !op {transform.readonly}) {
    %function = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
    transform.apply_registered_pass "convert-parallel-loops-to-gpu" to %function : (!op) -> !op
    transform.yield
  }
}
