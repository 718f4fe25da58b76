// A barrier stays if a kernel that is not judged may need it.
// DEFINE: %{count} = kernel-opt --remove-redundant-sync --arch=sm_80 --registers=32 %s
// RUN: %{count} --kernel=idle 2> /dev/null | grep -c gpu.barrier | grep -x 2
// RUN: %{count} --kernel=mapped 2> /dev/null | grep -c gpu.barrier | grep -x 2
// RUN: %{count} --kernel=mapped --trust-assumptions 2> /dev/null | grep -c gpu.barrier | grep -x 1

gpu.module @kernels {
  func.func @wait() {
    gpu.barrier
    return
  }
  gpu.func @idle() kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    func.call @wait() : () -> ()
    gpu.return
  }
  gpu.func @reverse(%a: memref<64xf32>) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %t = gpu.thread_id x
    %mirror = affine.apply affine_map<(t) -> (63 - t)>(%t)
    %v = memref.load %a[%mirror] : memref<64xf32>
    func.call @wait() : () -> ()
    memref.store %v, %a[%t] : memref<64xf32>
    gpu.return
  }
}

// Upstream's mapping adds no barrier between the fill and the loop.
func.func @mapped(%a: memref<64xf32>, %x: f32, %y: f32) {
  linalg.fill ins(%x : f32) outs(%a : memref<64xf32>)
  gpu.barrier
  scf.forall (%i) in (64) {
    memref.store %y, %a[%i] : memref<64xf32>
  } {mapping = [#gpu.thread<x>]}
  return
}
