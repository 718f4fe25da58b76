; RUN: %exits 1 kernel-opt --verify-safety --arch=sm_90 --block=64 %s 2>&1 | FileCheck %s
; RUN: kernel-opt --verify-safety --arch=sm_90 --block=32 %s | FileCheck %s --check-prefix=FITS

; CHECK: error: {{.*}}'part' {{.*}}[out-of-bounds]
; FITS: safety proved
; FITS: holds at least 128 bytes

target triple = "nvptx64-nvidia-cuda"
@part = internal addrspace(3) global [32 x float] undef, align 4

define ptx_kernel void @fill(ptr %out) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %own = getelementptr float, ptr addrspace(3) @part, i32 %thread
  store float 1.0, ptr addrspace(3) %own
  %result = getelementptr float, ptr %out, i32 %thread
  store float 1.0, ptr %result
  ret void
}
