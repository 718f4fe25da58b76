// Rewrites the calls of Pipes.h as primitives.
#include "kernel-opt/Semantics/Pipes.h"

#include "llvm/IR/IRBuilder.h"

namespace kopt {

using namespace llvm;

Value *expandPipeCall(CallBase &call) {
  struct Call {
    StringRef function;
    Primitive primitive;
    size_t operands;
  };
  static constexpr Call calls[] = {
      {pipeBufferFunction, Primitive::PipeBuffer, 3},
      {pipeAccessFunction, Primitive::PipeAccess, 7},
      {pipeSyncFunction, Primitive::PipeSync, 5}};
  const Function *callee = call.getCalledFunction();
  for (const Call &entry : calls) {
    if (!callee || callee->getName() != entry.function ||
        call.arg_size() != entry.operands)
      continue;
    IRBuilder<> builder(&call);
    SmallVector<Value *> operands(call.args());
    if (entry.primitive != Primitive::PipeAccess)
      operands.insert(operands.begin(), builder.getInt64(0));
    return isa<ConstantInt>(operands[0])
               ? emitPrimitive(builder, entry.primitive, operands)
               : nullptr;
  }
  return nullptr;
}

} // namespace kopt
