// RUN: kernel-opt %s -split-input-file -verify-diagnostics

// expected-error@+1 {{'pipe.kernel' must be "vector", "cube", "mix_1_1" or "mix_1_2"}}
func.func private @mix() attributes {pipe.kernel = "scalar"}

// -----
// expected-error@+1 {{'pipe.arch' must name an Ascend target}}
func.func private @arch() attributes {pipe.arch = "sm_80"}

// -----
// expected-error@+1 {{unknown attribute 'pipe.cores'}}
func.func private @attribute() attributes {pipe.cores = 8}

// -----
// expected-error@+1 {{'pipe.kernel' belongs on a function}}
module attributes {pipe.kernel = "vector"} {}

// -----
// expected-error@+1 {{needs integers or floats, with no layout or memory space}}
%0 = pipe.alloc UB : memref<8xf32, 3>

// -----
// expected-error@+1 {{statically shaped}}
%0 = pipe.alloc UB : memref<?xf32>

// -----
// expected-error@+1 {{needs an input or an output}}
pipe.work V

// -----
func.func @all(%a: memref<8xf32>) {
  // expected-error@+1 {{runs on a single pipe}}
  pipe.work ALL ins(%a : memref<8xf32>)
  return
}

// -----
func.func @elements(%a: memref<8xindex>) {
  // expected-error@+1 {{needs memrefs of integers or floats}}
  pipe.work V ins(%a : memref<8xindex>)
  return
}

// -----
func.func @accumulates(%a: memref<8xf32>) {
  // expected-error@+1 {{accumulates only on the pipe M}}
  pipe.work V accumulates outs(%a : memref<8xf32>)
  return
}

// -----
func.func @flags(%n: index) {
  // expected-error@+1 {{needs flags that read or write}}
  %0 = pipe.access V, 0, %n, %n, %n, %n, %n
  return
}

// -----
func.func @set(%id: index) {
  // expected-error@+1 {{needs two single pipes}}
  pipe.set_flag ALL -> V, %id
  return
}

// -----
func.func @wait(%id: index) {
  // expected-error@+1 {{needs two single pipes}}
  pipe.wait_flag V -> ALL, %id
  return
}
