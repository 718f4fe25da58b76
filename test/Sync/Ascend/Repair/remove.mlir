// RUN: kernel-opt %s --remove-redundant-sync --cores=1 -o %t
// RUN: FileCheck %s --implicit-check-not='{{_flag|barrier }}' < %t
// RUN: kernel-opt %t --verify-sync --cores=1 --report-format=json | jq -e '[.kernels[:4][].sync.verdict] | unique == ["proved"]'
// RUN: kernel-opt %t --remove-redundant-sync --cores=1 | diff - %t

!tile = memref<256xf32>

// MTE2 is before V, and V before MTE3.
// CHECK-LABEL: @transitive
// CHECK: pipe.set_flag MTE2 -> V
// CHECK: pipe.wait_flag MTE2 -> V
// CHECK: pipe.set_flag V -> MTE3
// CHECK: pipe.wait_flag V -> MTE3
func.func @transitive() attributes {pipe.kernel = "vector"} {
  %c0 = arith.constant 0 : index
  %a = pipe.alloc UB : !tile
  pipe.work MTE2 outs(%a : !tile)
  pipe.set_flag MTE2 -> MTE3, %c0
  pipe.set_flag MTE2 -> V, %c0
  pipe.wait_flag MTE2 -> V, %c0
  pipe.work V outs(%a : !tile)
  pipe.set_flag V -> MTE3, %c0
  pipe.wait_flag V -> MTE3, %c0
  pipe.wait_flag MTE2 -> MTE3, %c0
  pipe.work MTE3 ins(%a : !tile)
  pipe.barrier ALL
  return
}

// A flag that goes round a loop goes with its priming and its draining.
// CHECK-LABEL: @carried
func.func @carried(%tiles: index) attributes {pipe.kernel = "vector"} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = pipe.alloc UB : !tile
  pipe.set_flag MTE3 -> V, %c0
  scf.for %i = %c0 to %tiles step %c1 {
    pipe.wait_flag MTE3 -> V, %c0
    pipe.work V ins(%a : !tile)
    pipe.work MTE3 ins(%a : !tile)
    pipe.set_flag MTE3 -> V, %c0
  }
  pipe.wait_flag MTE3 -> V, %c0
  return
}

// Removal relies neither on automatic synchronisation nor on arguments being apart.
// CHECK-LABEL: @automatic
// CHECK: pipe.barrier V
func.func @automatic() attributes {pipe.kernel = "vector"} {
  %a = pipe.alloc UB : !tile
  pipe.work V outs(%a : !tile)
  pipe.barrier V
  pipe.work V ins(%a : !tile)
  return
}

// CHECK-LABEL: @may_alias
// CHECK: pipe.data_barrier DDR
func.func @may_alias(%x: !tile, %y: !tile) attributes {pipe.kernel = "vector"} {
  pipe.work MTE3 outs(%y : !tile)
  pipe.data_barrier DDR
  pipe.work MTE2 ins(%x : !tile)
  return
}

// A kernel that is not proved keeps everything.
// CHECK-LABEL: @not_proved
// CHECK: pipe.barrier M
func.func @not_proved() attributes {pipe.kernel = "cube"} {
  pipe.barrier M
  func.call @elsewhere() : () -> ()
  return
}
func.func private @elsewhere()
