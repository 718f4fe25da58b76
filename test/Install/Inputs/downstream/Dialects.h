// The compiler's own dialects. Nothing lowers `tile`, so the verifier goes by
// the effects that its operations declare. `hw` has a conversion to LLVM.
#pragma once

#include "mlir/Conversion/ConvertToLLVM/ToLLVMInterface.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "mlir/Transforms/DialectConversion.h"

namespace downstream {

using Effects = llvm::SmallVectorImpl<mlir::MemoryEffects::EffectInstance>;

/// An operation with any operands and results, in the generic syntax.
template <typename Self, template <typename> class... Traits>
// MLIR makes a null operation with the default constructor.
// NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility)
struct PlainOp : mlir::Op<Self, Traits...> {
  using mlir::Op<Self, Traits...>::Op;
  static llvm::ArrayRef<llvm::StringRef> getAttributeNames() { return {}; }
};

template <typename Self>
using EffectOp = PlainOp<Self, mlir::MemoryEffectOpInterface::Trait>;

struct GeluOp : EffectOp<GeluOp> {
  using PlainOp::PlainOp;
  static llvm::StringRef getOperationName() { return "tile.gelu"; }
  void getEffects(Effects &) {}
};

/// Writes its first operand, or the element that further indices name.
struct StoreOp : EffectOp<StoreOp> {
  using PlainOp::PlainOp;
  static llvm::StringRef getOperationName() { return "tile.store"; }
  void getEffects(Effects &effects) {
    effects.emplace_back(mlir::MemoryEffects::Write::get(),
                         &getOperation()->getOpOperand(0));
  }
};

struct SumOp : EffectOp<SumOp> {
  using PlainOp::PlainOp;
  static llvm::StringRef getOperationName() { return "tile.sum"; }
  void getEffects(Effects &effects) {
    effects.emplace_back(mlir::MemoryEffects::Read::get(),
                         &getOperation()->getOpOperand(0));
  }
};

/// A barrier, which only `lower-tile-sync` knows to be one.
struct SyncOp : PlainOp<SyncOp> {
  using PlainOp::PlainOp;
  static llvm::StringRef getOperationName() { return "tile.sync"; }
};

struct TileDialect : mlir::Dialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(TileDialect)
  static llvm::StringRef getDialectNamespace() { return "tile"; }
  explicit TileDialect(mlir::MLIRContext *context)
      : Dialect(getDialectNamespace(), context,
                mlir::TypeID::get<TileDialect>()) {
    addOperations<GeluOp, StoreOp, SumOp, SyncOp>();
  }
};

struct ThreadOp : EffectOp<ThreadOp> {
  using PlainOp::PlainOp;
  static llvm::StringRef getOperationName() { return "hw.thread"; }
  void getEffects(Effects &) {}
};

struct HardwareToLLVM : mlir::ConvertToLLVMPatternInterface {
  using ConvertToLLVMPatternInterface::ConvertToLLVMPatternInterface;

  static mlir::LogicalResult lowerThread(ThreadOp op,
                                         mlir::PatternRewriter &rewriter) {
    rewriter.replaceOpWithNewOp<mlir::NVVM::ThreadIdXOp>(op,
                                                         rewriter.getI32Type());
    return mlir::success();
  }

  void loadDependentDialects(mlir::MLIRContext *context) const override {
    context->loadDialect<mlir::NVVM::NVVMDialect>();
  }

  void populateConvertToLLVMConversionPatterns(
      mlir::ConversionTarget &, mlir::LLVMTypeConverter &,
      mlir::RewritePatternSet &patterns) const override {
    patterns.add(lowerThread);
  }
};

struct HardwareDialect : mlir::Dialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(HardwareDialect)
  static llvm::StringRef getDialectNamespace() { return "hw"; }
  explicit HardwareDialect(mlir::MLIRContext *context)
      : Dialect(getDialectNamespace(), context,
                mlir::TypeID::get<HardwareDialect>()) {
    addOperations<ThreadOp>();
    addInterfaces<HardwareToLLVM>();
  }
};

} // namespace downstream
