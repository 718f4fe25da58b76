; ModuleID = '<stdin>'
source_filename = "kernels.cpp"
target datalayout = "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

define dso_local ptx_kernel void @queued(ptr %0, i32 %1) #0 {
  %3 = call noundef i64 @kopt_pipe_core(i64 noundef 0, i64 noundef 0)
  %4 = mul nsw i64 %3, 256
  %5 = getelementptr inbounds float, ptr %0, i64 %4
  %6 = call i64 @kopt_pipe_buffer(i64 noundef 0, i64 noundef 2, i64 noundef 1024)
  %7 = sext i32 %1 to i64
  %8 = call i64 @kopt_pipe_buffer(i64 noundef 0, i64 noundef 1, i64 noundef %7)
  call void @llvm.experimental.noalias.scope.decl(metadata !10)
  %9 = call noundef i64 @kopt_pipe_sync(i64 noundef 6, i64 noundef 4, i64 noundef 1, i64 noundef %6, i64 noundef 0), !noalias !10
  %10 = call i64 @kopt_pipe_core(i64 noundef 5, i64 noundef 0)
  %11 = icmp ne i64 %10, 0
  br i1 %11, label %13, label %12

12:                                               ; preds = %2
  br label %17

13:                                               ; preds = %2
  %14 = ptrtoint ptr %5 to i64
  %15 = call noundef i64 @kopt_pipe_access(i64 noundef 1, i64 noundef 4, i64 noundef %14, i64 noundef 1024, i64 noundef 1, i64 noundef 0, i64 noundef 1024)
  %16 = call noundef i64 @kopt_pipe_access(i64 noundef 262146, i64 noundef 4, i64 noundef %9, i64 noundef 1024, i64 noundef 1, i64 noundef 0, i64 noundef 1024)
  br label %17

17:                                               ; preds = %13, %12
  %18 = call noundef i64 @kopt_pipe_sync(i64 noundef 7, i64 noundef 4, i64 noundef 1, i64 noundef %9, i64 noundef %6)
  call void @llvm.experimental.noalias.scope.decl(metadata !13)
  %19 = call noundef i64 @kopt_pipe_sync(i64 noundef 8, i64 noundef 4, i64 noundef 1, i64 noundef %6, i64 noundef 0), !noalias !13
  call void @llvm.experimental.noalias.scope.decl(metadata !16)
  call void @llvm.experimental.noalias.scope.decl(metadata !19)
  %20 = call i64 @kopt_pipe_core(i64 noundef 5, i64 noundef 0)
  %21 = icmp ne i64 %20, 0
  br i1 %21, label %23, label %22

22:                                               ; preds = %17
  br label %26

23:                                               ; preds = %17
  %24 = call noundef i64 @kopt_pipe_access(i64 noundef 2, i64 noundef 1, i64 noundef %19, i64 noundef 1024, i64 noundef 1, i64 noundef 0, i64 noundef 1024)
  %25 = call noundef i64 @kopt_pipe_access(i64 noundef 262145, i64 noundef 1, i64 noundef %19, i64 noundef 1024, i64 noundef 1, i64 noundef 0, i64 noundef 1024)
  br label %26

26:                                               ; preds = %23, %22
  %27 = call noundef i64 @kopt_pipe_sync(i64 noundef 9, i64 noundef 4, i64 noundef 1, i64 noundef %19, i64 noundef %6)
  ret void
}

define dso_local ptx_kernel void @flagged(ptr %0) #0 {
  %2 = call i64 @kopt_pipe_buffer(i64 noundef 0, i64 noundef 1, i64 noundef 1024)
  call void @llvm.experimental.noalias.scope.decl(metadata !22)
  %3 = call i64 @kopt_pipe_core(i64 noundef 5, i64 noundef 0)
  %4 = icmp ne i64 %3, 0
  br i1 %4, label %6, label %5

5:                                                ; preds = %1
  br label %10

6:                                                ; preds = %1
  %7 = ptrtoint ptr %0 to i64
  %8 = call noundef i64 @kopt_pipe_access(i64 noundef 1, i64 noundef 4, i64 noundef %7, i64 noundef 1024, i64 noundef 1, i64 noundef 0, i64 noundef 1024)
  %9 = call noundef i64 @kopt_pipe_access(i64 noundef 262146, i64 noundef 4, i64 noundef %2, i64 noundef 1024, i64 noundef 1, i64 noundef 0, i64 noundef 1024)
  br label %10

10:                                               ; preds = %6, %5
  %11 = call noundef i64 @kopt_pipe_sync(i64 noundef 0, i64 noundef 4, i64 noundef 1, i64 noundef 0, i64 noundef 0)
  %12 = call noundef i64 @kopt_pipe_sync(i64 noundef 1, i64 noundef 4, i64 noundef 1, i64 noundef 0, i64 noundef 0)
  call void @llvm.experimental.noalias.scope.decl(metadata !25)
  call void @llvm.experimental.noalias.scope.decl(metadata !28)
  %13 = call i64 @kopt_pipe_core(i64 noundef 5, i64 noundef 0)
  %14 = icmp ne i64 %13, 0
  br i1 %14, label %16, label %15

15:                                               ; preds = %10
  br label %19

16:                                               ; preds = %10
  %17 = call noundef i64 @kopt_pipe_access(i64 noundef 2, i64 noundef 1, i64 noundef %2, i64 noundef 1024, i64 noundef 1, i64 noundef 0, i64 noundef 1024)
  %18 = call noundef i64 @kopt_pipe_access(i64 noundef 262145, i64 noundef 1, i64 noundef %2, i64 noundef 1024, i64 noundef 1, i64 noundef 0, i64 noundef 1024)
  br label %19

19:                                               ; preds = %16, %15
  ret void
}

define dso_local ptx_kernel void @racy(ptr %0) #0 {
  %2 = call i64 @kopt_pipe_buffer(i64 noundef 0, i64 noundef 1, i64 noundef 1024)
  call void @llvm.experimental.noalias.scope.decl(metadata !31)
  %3 = call i64 @kopt_pipe_core(i64 noundef 5, i64 noundef 0)
  %4 = icmp ne i64 %3, 0
  br i1 %4, label %6, label %5

5:                                                ; preds = %1
  br label %10

6:                                                ; preds = %1
  %7 = ptrtoint ptr %0 to i64
  %8 = call noundef i64 @kopt_pipe_access(i64 noundef 1, i64 noundef 4, i64 noundef %7, i64 noundef 1024, i64 noundef 1, i64 noundef 0, i64 noundef 1024)
  %9 = call noundef i64 @kopt_pipe_access(i64 noundef 262146, i64 noundef 4, i64 noundef %2, i64 noundef 1024, i64 noundef 1, i64 noundef 0, i64 noundef 1024)
  br label %10

10:                                               ; preds = %6, %5
  call void @llvm.experimental.noalias.scope.decl(metadata !34)
  call void @llvm.experimental.noalias.scope.decl(metadata !37)
  %11 = call i64 @kopt_pipe_core(i64 noundef 5, i64 noundef 0)
  %12 = icmp ne i64 %11, 0
  br i1 %12, label %14, label %13

13:                                               ; preds = %10
  br label %17

14:                                               ; preds = %10
  %15 = call noundef i64 @kopt_pipe_access(i64 noundef 2, i64 noundef 1, i64 noundef %2, i64 noundef 1024, i64 noundef 1, i64 noundef 0, i64 noundef 1024)
  %16 = call noundef i64 @kopt_pipe_access(i64 noundef 262145, i64 noundef 1, i64 noundef %2, i64 noundef 1024, i64 noundef 1, i64 noundef 0, i64 noundef 1024)
  br label %17

17:                                               ; preds = %14, %13
  ret void
}

define dso_local ptx_kernel void @stuck(ptr %0) #0 {
  %2 = call i64 @kopt_pipe_buffer(i64 noundef 0, i64 noundef 1, i64 noundef 1024)
  call void @llvm.experimental.noalias.scope.decl(metadata !40)
  %3 = call i64 @kopt_pipe_core(i64 noundef 5, i64 noundef 0)
  %4 = icmp ne i64 %3, 0
  br i1 %4, label %6, label %5

5:                                                ; preds = %1
  br label %10

6:                                                ; preds = %1
  %7 = ptrtoint ptr %0 to i64
  %8 = call noundef i64 @kopt_pipe_access(i64 noundef 1, i64 noundef 4, i64 noundef %7, i64 noundef 1024, i64 noundef 1, i64 noundef 0, i64 noundef 1024)
  %9 = call noundef i64 @kopt_pipe_access(i64 noundef 262146, i64 noundef 4, i64 noundef %2, i64 noundef 1024, i64 noundef 1, i64 noundef 0, i64 noundef 1024)
  br label %10

10:                                               ; preds = %6, %5
  %11 = call noundef i64 @kopt_pipe_sync(i64 noundef 1, i64 noundef 4, i64 noundef 1, i64 noundef 0, i64 noundef 0)
  call void @llvm.experimental.noalias.scope.decl(metadata !43)
  call void @llvm.experimental.noalias.scope.decl(metadata !46)
  %12 = call i64 @kopt_pipe_core(i64 noundef 5, i64 noundef 0)
  %13 = icmp ne i64 %12, 0
  br i1 %13, label %15, label %14

14:                                               ; preds = %10
  br label %18

15:                                               ; preds = %10
  %16 = call noundef i64 @kopt_pipe_access(i64 noundef 2, i64 noundef 1, i64 noundef %2, i64 noundef 1024, i64 noundef 1, i64 noundef 0, i64 noundef 1024)
  %17 = call noundef i64 @kopt_pipe_access(i64 noundef 262145, i64 noundef 1, i64 noundef %2, i64 noundef 1024, i64 noundef 1, i64 noundef 0, i64 noundef 1024)
  br label %18

18:                                               ; preds = %15, %14
  ret void
}

declare i64 @kopt_pipe_core(i64 noundef, i64 noundef) #1

declare i64 @kopt_pipe_buffer(i64 noundef, i64 noundef, i64 noundef) #1

declare i64 @kopt_pipe_sync(i64 noundef, i64 noundef, i64 noundef, i64 noundef, i64 noundef) #1

declare i64 @kopt_pipe_access(i64 noundef, i64 noundef, i64 noundef, i64 noundef, i64 noundef, i64 noundef, i64 noundef) #1

; Function Attrs: nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: readwrite)
declare void @llvm.experimental.noalias.scope.decl(metadata) #2

attributes #0 = { "target-cpu"="ascend910b" }
attributes #1 = { "no-trapping-math"="true" "stack-protector-buffer-size"="8" }
attributes #2 = { nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: readwrite) }

!llvm.module.flags = !{!0, !1, !2, !3, !4}
!llvm.ident = !{!5}
!llvm.errno.tbaa = !{!6}

!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = !{i32 1, !"wchar_size", i32 4}
!2 = !{i32 8, !"PIC Level", i32 2}
!3 = !{i32 7, !"PIE Level", i32 2}
!4 = !{i32 7, !"uwtable", i32 2}
!5 = !{!"Debian clang version 22.1.8 (1~deb12u1)"}
!6 = !{!7, !7, i64 0}
!7 = !{!"int", !8, i64 0}
!8 = !{!"omnipotent char", !9, i64 0}
!9 = !{!"Simple C++ TBAA"}
!10 = !{!11}
!11 = distinct !{!11, !12, !"_ZN7AscendC8TQueBindILNS_9TPositionE0ELS1_9ELi1ELi0EE11AllocTensorIfEENS_11LocalTensorIT_EEv: argument 0"}
!12 = distinct !{!12, !"_ZN7AscendC8TQueBindILNS_9TPositionE0ELS1_9ELi1ELi0EE11AllocTensorIfEENS_11LocalTensorIT_EEv"}
!13 = !{!14}
!14 = distinct !{!14, !15, !"_ZN7AscendC8TQueBindILNS_9TPositionE0ELS1_9ELi1ELi0EE5DeQueIfEENS_11LocalTensorIT_EEv: argument 0"}
!15 = distinct !{!15, !"_ZN7AscendC8TQueBindILNS_9TPositionE0ELS1_9ELi1ELi0EE5DeQueIfEENS_11LocalTensorIT_EEv"}
!16 = !{!17}
!17 = distinct !{!17, !18, !"_ZN10kopt_model5firstIfEENS_7OperandERKN7AscendC11LocalTensorIT_EEl: argument 0"}
!18 = distinct !{!18, !"_ZN10kopt_model5firstIfEENS_7OperandERKN7AscendC11LocalTensorIT_EEl"}
!19 = !{!20}
!20 = distinct !{!20, !21, !"_ZN10kopt_model5firstIfEENS_7OperandERKN7AscendC11LocalTensorIT_EEl: argument 0"}
!21 = distinct !{!21, !"_ZN10kopt_model5firstIfEENS_7OperandERKN7AscendC11LocalTensorIT_EEl"}
!22 = !{!23}
!23 = distinct !{!23, !24, !"_ZNK7AscendC4TBufILNS_9TPositionE11EE3GetIfEENS_11LocalTensorIT_EEv: argument 0"}
!24 = distinct !{!24, !"_ZNK7AscendC4TBufILNS_9TPositionE11EE3GetIfEENS_11LocalTensorIT_EEv"}
!25 = !{!26}
!26 = distinct !{!26, !27, !"_ZN10kopt_model5firstIfEENS_7OperandERKN7AscendC11LocalTensorIT_EEl: argument 0"}
!27 = distinct !{!27, !"_ZN10kopt_model5firstIfEENS_7OperandERKN7AscendC11LocalTensorIT_EEl"}
!28 = !{!29}
!29 = distinct !{!29, !30, !"_ZN10kopt_model5firstIfEENS_7OperandERKN7AscendC11LocalTensorIT_EEl: argument 0"}
!30 = distinct !{!30, !"_ZN10kopt_model5firstIfEENS_7OperandERKN7AscendC11LocalTensorIT_EEl"}
!31 = !{!32}
!32 = distinct !{!32, !33, !"_ZNK7AscendC4TBufILNS_9TPositionE11EE3GetIfEENS_11LocalTensorIT_EEv: argument 0"}
!33 = distinct !{!33, !"_ZNK7AscendC4TBufILNS_9TPositionE11EE3GetIfEENS_11LocalTensorIT_EEv"}
!34 = !{!35}
!35 = distinct !{!35, !36, !"_ZN10kopt_model5firstIfEENS_7OperandERKN7AscendC11LocalTensorIT_EEl: argument 0"}
!36 = distinct !{!36, !"_ZN10kopt_model5firstIfEENS_7OperandERKN7AscendC11LocalTensorIT_EEl"}
!37 = !{!38}
!38 = distinct !{!38, !39, !"_ZN10kopt_model5firstIfEENS_7OperandERKN7AscendC11LocalTensorIT_EEl: argument 0"}
!39 = distinct !{!39, !"_ZN10kopt_model5firstIfEENS_7OperandERKN7AscendC11LocalTensorIT_EEl"}
!40 = !{!41}
!41 = distinct !{!41, !42, !"_ZNK7AscendC4TBufILNS_9TPositionE11EE3GetIfEENS_11LocalTensorIT_EEv: argument 0"}
!42 = distinct !{!42, !"_ZNK7AscendC4TBufILNS_9TPositionE11EE3GetIfEENS_11LocalTensorIT_EEv"}
!43 = !{!44}
!44 = distinct !{!44, !45, !"_ZN10kopt_model5firstIfEENS_7OperandERKN7AscendC11LocalTensorIT_EEl: argument 0"}
!45 = distinct !{!45, !"_ZN10kopt_model5firstIfEENS_7OperandERKN7AscendC11LocalTensorIT_EEl"}
!46 = !{!47}
!47 = distinct !{!47, !48, !"_ZN10kopt_model5firstIfEENS_7OperandERKN7AscendC11LocalTensorIT_EEl: argument 0"}
!48 = distinct !{!48, !"_ZN10kopt_model5firstIfEENS_7OperandERKN7AscendC11LocalTensorIT_EEl"}
