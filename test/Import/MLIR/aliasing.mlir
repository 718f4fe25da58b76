// Arguments that the host takes from one buffer are one array.
// RUN: %exits 1 kernel-opt --verify-sync --check-proofs --arch=sm_80 --register-source=estimate \
// RUN:   -split-input-file --report-format=json %s 2>/dev/null \
// RUN:   | jq -r -f %S/Inputs/verdicts.jq | FileCheck %s

// CHECK: outside_kernel: fault global-race
func.func @outside(%a: memref<512xf32>) {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %part = memref.subview %a[63] [64] [1] : memref<512xf32> to memref<64xf32, strided<[1], offset: 63>>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %v = memref.load %part[%t] : memref<64xf32, strided<[1], offset: 63>>
    memref.store %v, %a[%t] : memref<512xf32>
    gpu.terminator
  }
  return
}

// -----

// CHECK: outside_fixed_kernel: proved
func.func @outside_fixed(%a: memref<512xf32>) {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %part = memref.subview %a[64] [64] [1] : memref<512xf32> to memref<64xf32, strided<[1], offset: 64>>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %v = memref.load %part[%t] : memref<64xf32, strided<[1], offset: 64>>
    memref.store %v, %a[%t] : memref<512xf32>
    gpu.terminator
  }
  return
}

// -----

// CHECK: windows: fault global-race
!view = memref<64xf32, strided<[1], offset: ?>>
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @windows(%from: !view, %to: !view) kernel {
      %t = gpu.thread_id x
      %v = memref.load %from[%t] : !view
      memref.store %v, %to[%t] : !view
      gpu.return
    }
  }
  func.func @host(%a: memref<512xf32>, %b: memref<512xf32>) {
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    scf.for %i = %c1 to %c64 step %c1 {
      %j = affine.apply affine_map<(i) -> (i + 63)>(%i)
      %x = memref.subview %a[%i] [64] [1] : memref<512xf32> to !view
      %y = memref.subview %a[%j] [64] [1] : memref<512xf32> to !view
      gpu.launch_func @kernels::@windows blocks in (%c1, %c1, %c1) threads in (%c64, %c1, %c1) args(%x : !view, %y : !view)
    }
    return
  }
}

// -----

// CHECK: windows_fixed: proved
!view = memref<64xf32, strided<[1], offset: ?>>
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @windows_fixed(%from: !view, %to: !view) kernel {
      %t = gpu.thread_id x
      %v = memref.load %from[%t] : !view
      memref.store %v, %to[%t] : !view
      gpu.return
    }
  }
  func.func @host(%a: memref<512xf32>, %b: memref<512xf32>) {
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    scf.for %i = %c1 to %c64 step %c1 {
      %j = affine.apply affine_map<(i) -> (i + 64)>(%i)
      %x = memref.subview %a[%i] [64] [1] : memref<512xf32> to !view
      %y = memref.subview %a[%j] [64] [1] : memref<512xf32> to !view
      gpu.launch_func @kernels::@windows_fixed blocks in (%c1, %c1, %c1) threads in (%c64, %c1, %c1) args(%x : !view, %y : !view)
    }
    return
  }
}

// -----

// CHECK: bytes: fault global-race
!view = memref<64xf32>
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @bytes(%from: !view, %to: !view) kernel {
      %t = gpu.thread_id x
      %v = memref.load %from[%t] : !view
      memref.store %v, %to[%t] : !view
      gpu.return
    }
  }
  func.func @host(%bytes: memref<4096xi8>) {
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    %shift = arith.constant 316 : index
    %x = memref.view %bytes[%c64][] : memref<4096xi8> to !view
    %y = memref.view %bytes[%shift][] : memref<4096xi8> to !view
    gpu.launch_func @kernels::@bytes blocks in (%c1, %c1, %c1) threads in (%c64, %c1, %c1) args(%x : !view, %y : !view)
    return
  }
}

// -----

// CHECK: bytes_fixed: proved
!view = memref<64xf32>
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @bytes_fixed(%from: !view, %to: !view) kernel {
      %t = gpu.thread_id x
      %v = memref.load %from[%t] : !view
      memref.store %v, %to[%t] : !view
      gpu.return
    }
  }
  func.func @host(%bytes: memref<4096xi8>) {
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    %shift = arith.constant 320 : index
    %x = memref.view %bytes[%c64][] : memref<4096xi8> to !view
    %y = memref.view %bytes[%shift][] : memref<4096xi8> to !view
    gpu.launch_func @kernels::@bytes_fixed blocks in (%c1, %c1, %c1) threads in (%c64, %c1, %c1) args(%x : !view, %y : !view)
    return
  }
}

// -----

// Either argument may be either view, but they are never the same one.
// CHECK: swapped: unknown
!view = memref<64xf32, strided<[1], offset: ?>>
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @swapped(%from: !view, %to: !view) kernel {
      %t = gpu.thread_id x
      %v = memref.load %from[%t] : !view
      memref.store %v, %to[%t] : !view
      gpu.return
    }
  }
  func.func @host(%a: memref<512xf32>, %b: memref<512xf32>) {
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    %first = memref.subview %a[0] [64] [1] : memref<512xf32> to memref<64xf32, strided<[1]>>
    %second = memref.subview %a[1] [64] [1] : memref<512xf32> to memref<64xf32, strided<[1], offset: 1>>
    %p = memref.cast %first : memref<64xf32, strided<[1]>> to !view
    %q = memref.cast %second : memref<64xf32, strided<[1], offset: 1>> to !view
    scf.for %i = %c1 to %c64 step %c1 iter_args(%x = %p, %y = %q) -> (!view, !view) {
      gpu.launch_func @kernels::@swapped blocks in (%c1, %c1, %c1) threads in (%c64, %c1, %c1) args(%x : !view, %y : !view)
      scf.yield %y, %x : !view, !view
    }
    return
  }
}

// -----

// CHECK: swapped_fixed: proved
!view = memref<64xf32, strided<[1], offset: ?>>
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @swapped_fixed(%from: !view, %to: !view) kernel {
      %t = gpu.thread_id x
      %v = memref.load %from[%t] : !view
      memref.store %v, %to[%t] : !view
      gpu.return
    }
  }
  func.func @host(%a: memref<512xf32>, %b: memref<512xf32>) {
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    %first = memref.subview %a[0] [64] [1] : memref<512xf32> to memref<64xf32, strided<[1]>>
    %second = memref.subview %b[1] [64] [1] : memref<512xf32> to memref<64xf32, strided<[1], offset: 1>>
    %p = memref.cast %first : memref<64xf32, strided<[1]>> to !view
    %q = memref.cast %second : memref<64xf32, strided<[1], offset: 1>> to !view
    scf.for %i = %c1 to %c64 step %c1 iter_args(%x = %p, %y = %q) -> (!view, !view) {
      gpu.launch_func @kernels::@swapped_fixed blocks in (%c1, %c1, %c1) threads in (%c64, %c1, %c1) args(%x : !view, %y : !view)
      scf.yield %y, %x : !view, !view
    }
    return
  }
}

// -----

// CHECK: caller: fault global-race
!view = memref<64xf32, strided<[1], offset: ?>>
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @caller(%from: !view, %to: !view) kernel {
      %t = gpu.thread_id x
      %v = memref.load %from[%t] : !view
      memref.store %v, %to[%t] : !view
      gpu.return
    }
  }
  func.func @host(%a: memref<512xf32>, %b: memref<512xf32>) {
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    %x = memref.subview %a[%c1] [64] [1] : memref<512xf32> to !view
    %c2 = arith.constant 2 : index
    %y = memref.subview %b[%c2] [64] [1] : memref<512xf32> to !view
    gpu.launch_func @kernels::@caller blocks in (%c1, %c1, %c1) threads in (%c64, %c1, %c1) args(%x : !view, %y : !view)
    return
  }
  func.func @main(%a: memref<512xf32>, %b: memref<512xf32>) {
    call @host(%a, %a) : (memref<512xf32>, memref<512xf32>) -> ()
    return
  }
}

// -----

// CHECK: caller_fixed: proved
!view = memref<64xf32, strided<[1], offset: ?>>
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @caller_fixed(%from: !view, %to: !view) kernel {
      %t = gpu.thread_id x
      %v = memref.load %from[%t] : !view
      memref.store %v, %to[%t] : !view
      gpu.return
    }
  }
  func.func @host(%a: memref<512xf32>, %b: memref<512xf32>) {
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    %x = memref.subview %a[%c1] [64] [1] : memref<512xf32> to !view
    %c2 = arith.constant 2 : index
    %y = memref.subview %b[%c2] [64] [1] : memref<512xf32> to !view
    gpu.launch_func @kernels::@caller_fixed blocks in (%c1, %c1, %c1) threads in (%c64, %c1, %c1) args(%x : !view, %y : !view)
    return
  }
  func.func @main(%a: memref<512xf32>, %b: memref<512xf32>) {
    call @host(%a, %b) : (memref<512xf32>, memref<512xf32>) -> ()
    return
  }
}
