kopt_add_library(Semantics
  SOURCES
    ArithmeticRules.cpp
    AsyncRules.cpp
    Expand.cpp
    ExpandPtx.cpp
    HalfRules.cpp
    InlinePtx.cpp
    MemoryRules.cpp
    Operation.cpp
    PipeRules.cpp
    Primitive.cpp
    SyncRules.cpp
    TensorCoreRules.cpp
    WholeKernelRules.cpp
    WideTiles.cpp
  LINKS KernelOpt::Target
  PRECOMPILE <llvm/Analysis/LoopInfo.h> <llvm/IR/IRBuilder.h>
             <llvm/IR/IntrinsicInst.h> <llvm/IR/Module.h>)
