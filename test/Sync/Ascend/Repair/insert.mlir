// RUN: kernel-opt %s --insert-sync --cores=4 -o %t
// RUN: FileCheck %s --implicit-check-not='{{_flag|pipe.barrier|sync_all}}' < %t
// RUN: kernel-opt %t --verify-sync --cores=4 --report-format=json | jq -e '[.kernels[].sync.verdict] | unique == ["proved"]'
// RUN: kernel-opt %t --insert-sync --cores=4 | diff - %t

!tile = memref<256xf32>

// The set comes before the work that it need not wait for, and the wait after the work that need
// not wait.
// CHECK-LABEL: @overlap
// CHECK: pipe.work MTE2
// CHECK: pipe.set_flag MTE2 -> V
// CHECK: pipe.work MTE2
// CHECK: pipe.work V outs
// CHECK: pipe.wait_flag MTE2 -> V
// CHECK: pipe.work V ins
func.func @overlap() attributes {pipe.kernel = "vector"} {
  %a = pipe.alloc UB : !tile
  %b = pipe.alloc UB : !tile
  %c = pipe.alloc UB : !tile
  pipe.work MTE2 outs(%a : !tile)
  pipe.work MTE2 outs(%b : !tile)
  pipe.work V outs(%c : !tile)
  pipe.work V ins(%a : !tile)
  return
}

// CHECK-LABEL: @one_pipe
// CHECK: pipe.work MTE2
// CHECK-NEXT: pipe.barrier MTE2
func.func @one_pipe() attributes {pipe.kernel = "vector"} {
  %a = pipe.alloc UB : !tile
  pipe.work MTE2 outs(%a : !tile)
  pipe.work MTE2 outs(%a : !tile)
  return
}

// Both pipes have other work to overlap, so the flag goes round the loop. It is primed before the
// loop and drained after it.
// CHECK-LABEL: @carried
// CHECK: pipe.set_flag V -> MTE2
// CHECK: scf.for
// CHECK: pipe.work MTE2 ins
// CHECK: pipe.wait_flag V -> MTE2
// CHECK-NEXT: pipe.work MTE2 outs
// CHECK: pipe.set_flag MTE2 -> V
// CHECK: pipe.wait_flag MTE2 -> V
// CHECK-NEXT: pipe.work V ins
// CHECK: pipe.set_flag V -> MTE2
// CHECK-NEXT: pipe.work V outs
// CHECK-NEXT: }
// CHECK: pipe.wait_flag V -> MTE2
func.func @carried(%x: !tile, %tiles: index) attributes {pipe.kernel = "vector"} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = pipe.alloc UB : !tile
  %b = pipe.alloc UB : !tile
  scf.for %i = %c0 to %tiles step %c1 {
    pipe.work MTE2 ins(%x : !tile)
    pipe.work MTE2 outs(%a : !tile)
    pipe.work V ins(%a : !tile) outs(%b : !tile)
    pipe.work V outs(%b : !tile)
  }
  return
}

// Without that work of MTE2, a wait at the end of the iteration is as good.
// CHECK-LABEL: @not_carried
// CHECK: pipe.set_flag MTE2 -> V
// CHECK: pipe.wait_flag MTE2 -> V
// CHECK-NEXT: pipe.work V ins
// CHECK: pipe.set_flag V -> MTE2
// CHECK-NEXT: pipe.work V outs
// CHECK: pipe.wait_flag V -> MTE2
// CHECK-NEXT: }
// CHECK-NEXT: return
func.func @not_carried(%tiles: index) attributes {pipe.kernel = "vector"} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = pipe.alloc UB : !tile
  %b = pipe.alloc UB : !tile
  scf.for %i = %c0 to %tiles step %c1 {
    pipe.work MTE2 outs(%a : !tile)
    pipe.work V ins(%a : !tile) outs(%b : !tile)
    pipe.work V outs(%b : !tile)
  }
  return
}

// The kernel uses every id, but none is in flight here.
// CHECK-LABEL: @last_id
// CHECK: pipe.set_flag M -> FIX, %arg
// CHECK: pipe.wait_flag M -> FIX, %arg
// CHECK: pipe.set_flag M -> FIX, %c7
// CHECK: pipe.wait_flag M -> FIX, %c7
func.func @last_id() attributes {pipe.kernel = "cube"} {
  %c = pipe.alloc L0C : !tile
  affine.for %id = 0 to 8 {
    pipe.set_flag M -> FIX, %id
    pipe.wait_flag M -> FIX, %id
  }
  pipe.work M outs(%c : !tile)
  pipe.work FIX ins(%c : !tile)
  return
}

// With every id in flight, a full barrier is the last resort.
// CHECK-LABEL: @no_id
// CHECK: pipe.set_flag MTE1 -> M
// CHECK: pipe.work MTE1
// CHECK-NEXT: pipe.barrier ALL
// CHECK: pipe.wait_flag MTE1 -> M
func.func @no_id() attributes {pipe.kernel = "cube"} {
  %a = pipe.alloc L0A : !tile
  affine.for %id = 0 to 8 {
    pipe.set_flag MTE1 -> M, %id
  }
  pipe.work MTE1 outs(%a : !tile)
  pipe.work M ins(%a : !tile)
  affine.for %id = 0 to 8 {
    pipe.wait_flag MTE1 -> M, %id
  }
  return
}

// CHECK-LABEL: @between_cores
// CHECK: pipe.work MTE3
// CHECK-NEXT: pipe.sync_all vectors
func.func @between_cores(%work: memref<4x256xf32>) attributes {pipe.kernel = "vector"} {
  %block = pipe.core index
  %own = memref.subview %work[%block, 0] [1, 256] [1, 1] : memref<4x256xf32> to memref<256xf32, strided<[1], offset: ?>>
  pipe.work MTE3 outs(%own : memref<256xf32, strided<[1], offset: ?>>)
  pipe.work MTE2 ins(%work : memref<4x256xf32>)
  return
}

// The kernel's own flag lacks its first set and its last wait.
// CHECK-LABEL: @unprimed
// CHECK: pipe.set_flag MTE3 -> S
// CHECK: scf.for
// CHECK-NEXT: pipe.wait_flag MTE3 -> S
// CHECK-NEXT: pipe.set_flag MTE3 -> S
// CHECK-NEXT: }
// CHECK: pipe.wait_flag MTE3 -> S
func.func @unprimed(%tiles: index) attributes {pipe.kernel = "vector"} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %tiles step %c1 {
    pipe.wait_flag MTE3 -> S, %c0
    pipe.set_flag MTE3 -> S, %c0
  }
  return
}
