; RUN: kernel-opt --analyze-occupancy --register-source=estimate %s | FileCheck %s
; RUN: llvm-as %s -o %t.bc
; RUN: kernel-opt --analyze-occupancy --register-source=estimate < %t.bc | FileCheck %s
; Through the LLVM dialect:
; RUN: kernel-opt --analyze-occupancy --register-source=estimate %s -o %t.mlir | FileCheck %s
; RUN: grep 'llvm.func .*@_Z4tileILi8EEvPf' %t.mlir

target triple = "nvptx64-nvidia-cuda"

@_ZZ4tileILi8EEvPfE4rows = internal addrspace(3) global [9 x float] undef, align 4
@global_smem = external addrspace(3) global [0 x i8], align 16

; 36 bytes, padded because the module has dynamic shared memory.
; CHECK-LABEL: tile<8>  (sm_86)
; CHECK: launch block 256 (attribute)
; CHECK: registers {{.*}}capped at 40
; CHECK: shared 48 B static (rows 36); 3 barriers
define ptx_kernel void @_Z4tileILi8EEvPf(ptr %out) #0 {
  call void asm sideeffect "bar.sync $0, 64;", "r"(i32 2)
  %value = load volatile float, ptr addrspace(3) @_ZZ4tileILi8EEvPfE4rows
  store float %value, ptr %out
  store volatile i8 0, ptr addrspace(3) @global_smem
  ret void
}

; As Triton writes it: no target, and the size of its shared memory elsewhere.
; CHECK-LABEL: triton_kernel  (sm_80)
; CHECK: launch block 128 (attribute)
; CHECK-NEXT: dynamic shared memory is unknown
; CHECK: shared 0 B static; 16 barriers
define ptx_kernel void @triton_kernel(i32 %id) #1 {
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 %id)
  store volatile i8 0, ptr addrspace(3) @global_smem
  ret void
}

attributes #0 = { "target-cpu"="sm_86" "nvvm.maxntid"="256" "nvvm.minctasm"="6" }
attributes #1 = { "nvvm.reqntid"="128" }
