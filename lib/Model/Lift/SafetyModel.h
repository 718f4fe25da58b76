// A kernel lifted for the safety verifier. It differs from the model of its
// synchronisation in three ways:
//
//  - Accesses to local and constant memory have events too.
//  - 32-bit arithmetic never wraps unless that is meant. Where a value must fit
//    its type (Model/IndexUses.h), an event says when it does not. If none of
//    those can happen, the terms are exact.
//  - An event says when an unwritten local variable's value is used, and
//    when a pointer that the kernel chooses is null.
#pragma once

#include "kernel-opt/Model/SyncModel.h"

namespace kopt {

/// The kinds of those events. Their operand is the condition that it happens.
inline constexpr Primitive overflowEvent = Primitive::Opaque,
                           unwrittenUseEvent = Primitive::Varying,
                           nullAccessEvent = Primitive::IsSpace;
/// Of an overflow: the wrapping is meant. The model does not show it, so the
/// kernel must be lifted again if it can happen.
inline constexpr PrimitiveFlag meantFlag = Wraps;
/// Of an overflow: the code does not show whether the wrapping is meant.
inline constexpr PrimitiveFlag doubtfulFlag = IsExtra;
/// Of a write to local memory: it declares the variable, which is unwritten
/// from there on.
inline constexpr PrimitiveFlag declaresFlag = OnlyInits;

/// The instructions whose operands wrap in the model.
using WrappingUses = llvm::DenseSet<const llvm::Instruction *>;

/// As liftKernel.
Expected<std::unique_ptr<SyncModel>>
liftSafetyModel(const llvm::Function &function, const Kernel &kernel,
                const Launch &launch, ArrayRef<Expr> assumptions,
                const WrappingUses &wrapping, Budget &budget);

} // namespace kopt
