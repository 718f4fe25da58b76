// RUN: kernel-opt --stats --print-model %s | FileCheck %s

// CHECK:      sync proved
// CHECK:      engines lifter: {{[0-9,]+}} steps; models 1
// CHECK-NEXT: pipe prover: {{[0-9,]+}} step
// CHECK:      model for
// CHECK:      line [[@LINE+5]]: pipe.sync(
func.func @load_then_use(%x: memref<256xf32>) attributes {pipe.kernel = "vector"} {
  %c0 = arith.constant 0 : index
  %tile = pipe.alloc UB : memref<256xf32>
  pipe.work MTE2 ins(%x : memref<256xf32>) outs(%tile : memref<256xf32>)
  pipe.set_flag MTE2 -> V, %c0
  pipe.wait_flag MTE2 -> V, %c0
  pipe.work V ins(%tile : memref<256xf32>)
  return
}
