#include "Import/MLIR/Snapshot.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/IRMapping.h"

namespace kopt {

using namespace mlir;

/// Whether `sibling`, which stands beside `op`, may bear on the kernels in it.
static bool isContextOf(Operation *op, Operation *sibling) {
  if (sibling->hasTrait<OpTrait::SymbolTable>())
    return false;
  return isa<gpu::GPUModuleOp>(op) || sibling->getNumRegions() == 0 ||
         !isa<FunctionOpInterface>(sibling);
}

Snapshot takeSnapshot(Operation *root) {
  // What is not a symbol's own operation may use the values around it.
  Operation *inner = root;
  while (inner->getParentOp() &&
         !inner->getParentOp()->hasTrait<OpTrait::SymbolTable>())
    inner = inner->getParentOp();
  IRMapping copies;
  Operation *copy = inner->clone(copies);
  Operation *rootCopy = inner == root ? copy : copies.lookup(root);
  for (; inner->getParentOp() && !isa<ModuleOp>(inner);
       inner = inner->getParentOp()) {
    Operation *parent = inner->getParentOp();
    if (!parent->hasTrait<OpTrait::SymbolTable>())
      break;
    Operation *shell = parent->cloneWithoutRegions();
    Block &body = shell->getRegion(0).emplaceBlock();
    for (Operation &sibling : *inner->getBlock())
      if (&sibling == inner)
        body.push_back(copy);
      else if (isContextOf(inner, &sibling))
        body.push_back(sibling.clone(copies));
    copy = shell;
  }
  return {copy, rootCopy};
}

std::vector<Operation *> listOperations(Operation *root) {
  std::vector<Operation *> operations;
  root->walk<WalkOrder::PreOrder>(
      [&](Operation *op) { operations.push_back(op); });
  return operations;
}

} // namespace kopt
