// RUN: kernel-opt %s --verify-sync --cores=4 -split-input-file -verify-diagnostics | FileCheck %s
// RUN: not mlir-opt %s -split-input-file --load-dialect-plugin=%mlir_plugin --load-pass-plugin=%mlir_plugin \
// RUN:   --pass-pipeline='builtin.module(verify-sync{cores=4})' 2>&1 | grep -c 'error: .*\[[a-z-]*\]$' | grep -x 6

// CHECK-LABEL: double_buffer (ascend910b)
// CHECK: sync proved
func.func @double_buffer(%x: memref<256xf32>, %tiles: index) attributes {pipe.kernel = "vector"} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %both = pipe.alloc UB : memref<2x256xf32>
  pipe.set_flag V -> MTE2, %c0
  pipe.set_flag V -> MTE2, %c1
  scf.for %i = %c0 to %tiles step %c1 {
    %side = arith.remui %i, %c2 : index
    %tile = memref.subview %both[%side, 0] [1, 256] [1, 1] : memref<2x256xf32> to memref<256xf32, strided<[1], offset: ?>>
    pipe.wait_flag V -> MTE2, %side
    pipe.work MTE2 ins(%x : memref<256xf32>) outs(%tile : memref<256xf32, strided<[1], offset: ?>>)
    pipe.set_flag MTE2 -> V, %side
    pipe.wait_flag MTE2 -> V, %side
    pipe.work V ins(%tile : memref<256xf32, strided<[1], offset: ?>>)
    pipe.set_flag V -> MTE2, %side
  }
  pipe.wait_flag V -> MTE2, %c0
  pipe.wait_flag V -> MTE2, %c1
  return
}

// -----
// The columns of a matrix interleave, and do not meet.
// CHECK-LABEL: columns (ascend910b)
// CHECK: sync proved
func.func @columns() attributes {pipe.kernel = "vector"} {
  %a = pipe.alloc UB : memref<8x16xf32>
  %left = memref.subview %a[0, 0] [8, 8] [1, 1] : memref<8x16xf32> to memref<8x8xf32, strided<[16, 1]>>
  %right = memref.subview %a[0, 8] [8, 8] [1, 1] : memref<8x16xf32> to memref<8x8xf32, strided<[16, 1], offset: 8>>
  pipe.work MTE2 outs(%left : memref<8x8xf32, strided<[16, 1]>>)
  pipe.work V ins(%right : memref<8x8xf32, strided<[16, 1], offset: 8>>)
  return
}

// -----
func.func @columns_meet() attributes {pipe.kernel = "vector"} {
  %a = pipe.alloc UB : memref<8x16xf32>
  %left = memref.subview %a[0, 0] [8, 8] [1, 1] : memref<8x16xf32> to memref<8x8xf32, strided<[16, 1]>>
  %right = memref.subview %a[0, 7] [8, 8] [1, 1] : memref<8x16xf32> to memref<8x8xf32, strided<[16, 1], offset: 7>>
  // expected-note@+1 {{MTE2 of vector core 0 writes those bytes}}
  pipe.work MTE2 outs(%left : memref<8x8xf32, strided<[16, 1]>>)
  // expected-error@+4 {{races with a write on another pipe [pipe-race]}}
  // expected-note@+3 {{V of vector core 0 reads bytes 28-31}}
  // expected-note@+2 {{for MTE2_V between them would order them}}
  // expected-note@+1 {{with cores = 4}}
  pipe.work V ins(%right : memref<8x8xf32, strided<[16, 1], offset: 7>>)
  return
}

// -----
// With no tiles, nothing has been set.
func.func @no_tiles(%tiles: index) attributes {pipe.kernel = "vector"} {
  %c0 = arith.constant 0 : index
  %some = arith.cmpi sgt, %tiles, %c0 : index
  scf.if %some {
    pipe.set_flag V -> MTE2, %c0
  }
  // expected-error@+3 {{'WaitFlag<V_MTE2>(0)' is never satisfied [sync-deadlock]}}
  // expected-note@+2 {{no set is left for it}}
  // expected-note@+1 {{with cores = 4, arg0 = 0}}
  pipe.wait_flag V -> MTE2, %c0
  return
}

// -----
func.func @left_over() attributes {pipe.kernel = "vector", pipe.arch = "ascend950"} {
  %c0 = arith.constant 0 : index
  // expected-error@+3 {{a mutex is still locked when the kernel exits [flag-unpaired]}}
  // expected-note@+2 {{on vector core 0}}
  // expected-note@+1 {{with cores = 4}}
  pipe.lock V, %c0
  return
}

// -----
func.func @high_id() attributes {pipe.kernel = "cube"} {
  %c8 = arith.constant 8 : index
  // expected-error@+3 {{'SetFlag<M_FIX>(8)' has an id outside 0 to 7 [sync-invalid]}}
  // expected-note@+2 {{on cube core 0}}
  // expected-note@+1 {{with cores = 4}}
  pipe.set_flag M -> FIX, %c8
  return
}

// -----
// CHECK-LABEL: handed_over (ascend910b)
// CHECK: sync proved
func.func @handed_over(%work: memref<4x256xf32>) attributes {pipe.kernel = "mix_1_1"} {
  %c0 = arith.constant 0 : index
  %block = pipe.core index
  %kind = pipe.core is_cube
  %is_vector = arith.cmpi eq, %kind, %c0 : index
  %own = memref.subview %work[%block, 0] [1, 256] [1, 1] : memref<4x256xf32> to memref<256xf32, strided<[1], offset: ?>>
  scf.if %is_vector {
    pipe.cross_wait S mode 2, %c0
    pipe.work MTE2 ins(%own : memref<256xf32, strided<[1], offset: ?>>)
  } else {
    pipe.work FIX outs(%own : memref<256xf32, strided<[1], offset: ?>>)
    pipe.cross_set FIX mode 2, %c0
  }
  return
}

// -----
func.func @one_place(%y: memref<256xf32>) attributes {pipe.kernel = "vector"} {
  // expected-error@+4 {{races with a write on another core [core-race]}}
  // expected-note@+3 {{writes bytes 0-1023}}
  // expected-note@+2 {{writes those bytes}}
  // expected-note@+1 {{with cores = 4}}
  pipe.work MTE3 outs(%y : memref<256xf32>)
  return
}

// -----
llvm.func @elsewhere()
func.func @calls() attributes {pipe.kernel = "vector"} {
  // expected-remark@+1 {{is not modelled [sync-unknown]}}
  llvm.call @elsewhere() : () -> ()
  return
}

// -----
// A load races even if nothing uses its value.
func.func @unused_load() attributes {pipe.kernel = "vector"} {
  %c0 = arith.constant 0 : index
  %a = pipe.alloc UB : memref<8xf32>
  // expected-note@+1 {{MTE2 of vector core 0 writes those bytes}}
  pipe.work MTE2 outs(%a : memref<8xf32>)
  // expected-error@+4 {{races with a write on another pipe [pipe-race]}}
  // expected-note@+3 {{S of vector core 0 reads bytes 0-3}}
  // expected-note@+2 {{for MTE2_S between them would order them}}
  // expected-note@+1 {{with cores = 4}}
  %value = memref.load %a[%c0] : memref<8xf32>
  return
}

// -----
func.func @on_the_stack() attributes {pipe.kernel = "vector"} {
  %a = memref.alloca() : memref<8xf32>
  // expected-remark@+1 {{a pipe's work on the stack is not modelled [sync-unknown]}}
  pipe.work MTE2 outs(%a : memref<8xf32>)
  pipe.work V ins(%a : memref<8xf32>)
  return
}
