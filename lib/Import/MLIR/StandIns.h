// Stand-ins for operations that the verifier knows by their meaning alone.
//
// A stand-in is a call of a declared function, so upstream's conversions lower
// its operands and results whatever their types. Once the kernel is LLVM IR,
// each call becomes the verifier's primitives.
#pragma once

#include "kernel-opt/Support/Basics.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace llvm {
class Module;
} // namespace llvm

namespace kopt {

enum class StandIn : uint8_t {
  /// Gives any values.
  AnyValue,
  /// Gives an unknown function of its operands.
  Function,
  /// Gives values on which the threads with the same first operand agree.
  GroupValue,
  /// Every live lane of the warp, or every thread of the block, must run it.
  NeedsWarp,
  NeedsBlock,
};

class StandIns {
public:
  explicit StandIns(mlir::gpu::GPUModuleOp module) : module(module) {}

  /// The operands stay in use, so a load that feeds them is still checked. Two
  /// calls of a `Function` with the same `identity` are the same function.
  mlir::ValueRange call(mlir::ImplicitLocOpBuilder &builder, StandIn kind,
                        mlir::TypeRange results, mlir::ValueRange operands = {},
                        mlir::Attribute identity = {});

  /// Rewrites the calls in the module that `module` was translated to.
  void expand(llvm::Module &translated) const;

private:
  mlir::gpu::GPUModuleOp module;
  /// By the number in each function's name.
  std::vector<std::tuple<StandIn, mlir::Type, mlir::Attribute>> declared;
};

} // namespace kopt
