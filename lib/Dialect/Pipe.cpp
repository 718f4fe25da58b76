// The dialect's registration and verifiers. What depends on the target or on a
// value, such as an id's range, is for the synchronisation verifier to report.
#include "kernel-opt/Dialect/Pipe.h"

#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/ADT/StringSwitch.h"

#include "kernel-opt/Dialect/PipeDialect.cpp.inc"
#include "kernel-opt/Dialect/PipeEnums.cpp.inc"
#define GET_OP_CLASSES
#include "kernel-opt/Dialect/PipeOps.cpp.inc"

namespace kopt::pipe {

using mlir::LogicalResult;
using mlir::Operation;

void PipeDialect::initialize() {
#define GET_OP_LIST
  addOperations<
#include "kernel-opt/Dialect/PipeOps.cpp.inc"
      >();
}

std::optional<CoreMix> mixOf(Operation *op) {
  auto name = op->getAttrOfType<mlir::StringAttr>(kernelAttribute);
  return llvm::StringSwitch<std::optional<CoreMix>>(name ? name.getValue() : "")
      .Case("vector", CoreMix::Vector)
      .Case("cube", CoreMix::Cube)
      .Case("mix_1_1", CoreMix::CubeAndVector)
      .Case("mix_1_2", CoreMix::CubeAndTwoVectors)
      .Default(std::nullopt);
}

LogicalResult
PipeDialect::verifyOperationAttribute(Operation *op,
                                      mlir::NamedAttribute attribute) {
  StringRef name = attribute.getName();
  auto text = llvm::dyn_cast<mlir::StringAttr>(attribute.getValue());
  if (name != kernelAttribute && name != archAttribute)
    return op->emitError("unknown attribute '") << name << "'";
  if (!llvm::isa<mlir::FunctionOpInterface>(op))
    return op->emitError("'") << name << "' belongs on a function";
  if (name == kernelAttribute && !mixOf(op))
    return op->emitError(
        R"('pipe.kernel' must be "vector", "cube", "mix_1_1" or "mix_1_2")");
  if (name == archAttribute && (!text || !findAscendArch(text.getValue())))
    return op->emitError("'pipe.arch' must name an Ascend target");
  return mlir::success();
}

static bool hasSize(mlir::Type type) {
  return llvm::cast<mlir::MemRefType>(type).getElementType().isIntOrFloat();
}

LogicalResult AllocOp::verify() {
  if (!hasSize(getType()) || !getType().getLayout().isIdentity() ||
      getType().getMemorySpace())
    return emitOpError(
        "needs integers or floats, with no layout or memory space");
  return mlir::success();
}

LogicalResult WorkOp::verify() {
  if (getPipe() == Unit::ALL)
    return emitOpError("runs on a single pipe");
  if (getNumOperands() == 0)
    return emitOpError("needs an input or an output");
  if (!llvm::all_of(getOperandTypes(), hasSize))
    return emitOpError("needs memrefs of integers or floats");
  if (getAccumulates() && getPipe() != Unit::M)
    return emitOpError("accumulates only on the pipe M");
  return mlir::success();
}

LogicalResult AccessOp::verify() {
  if (getPipe() == Unit::ALL)
    return emitOpError("runs on a single pipe");
  if (!(getFlags() & (Reads | Writes)))
    return emitOpError("needs flags that read or write");
  return mlir::success();
}

static LogicalResult verifyFlag(Operation *op, Unit from, Unit to) {
  if (from == Unit::ALL || to == Unit::ALL)
    return op->emitOpError("needs two single pipes");
  return mlir::success();
}

LogicalResult SetFlagOp::verify() {
  return verifyFlag(*this, getPipe(), getOther());
}
LogicalResult WaitFlagOp::verify() {
  return verifyFlag(*this, getPipe(), getOther());
}

} // namespace kopt::pipe
