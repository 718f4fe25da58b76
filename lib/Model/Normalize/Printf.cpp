// Makes explicit the memory that `printf` reads.
//
// A call gets its arguments by value, packed in a local buffer, and so reads no
// memory of the kernel's but its strings. Each of those becomes a loop, which
// the provers and the replay treat as any other:
//
//   printf("%s", label);  // for (i = 0; label[i] != 0; ++i) {}
//
// That takes two steps. The call leaves a mark before it is dropped. The loop
// is made later, once it is evident which strings are literals, and once the
// paths that abort, which often print and must have no loop, have been found.
#include "Model/Normalize/Steps.h"

#include "kernel-opt/Semantics/Primitive.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

namespace kopt {

using namespace llvm;

static constexpr StringRef stringMetadata = "kopt.printed_string";

/// `limit` is the most bytes that are read, as an `i32`; negative for no limit.
static void mark(IRBuilderBase &builder, Value *string, Value *limit) {
  builder
      .CreateIntrinsic(Intrinsic::fake_use, ArrayRef<Value *>{string, limit})
      ->setMetadata(stringMetadata, MDNode::get(builder.getContext(), {}));
}

bool isPrintedString(const Instruction &instruction) {
  return isa<IntrinsicInst>(instruction) &&
         instruction.hasMetadata(stringMetadata);
}

/// Marks the argument of each `%s`. In the buffer, an argument takes 4 or 8
/// bytes and is aligned to its size.
static void markArguments(IRBuilderBase &builder, StringRef format,
                          Value *buffer) {
  uint64_t end = 0;
  auto take = [&](uint64_t bytes) {
    end = alignTo(end, bytes) + bytes;
    return end - bytes;
  };
  auto load = [&](Type *type, uint64_t offset) {
    return builder.CreateLoad(
        type, builder.CreateConstGEP1_64(builder.getInt8Ty(), buffer, offset));
  };
  while (!(format = format.split('%').second).empty()) {
    format = format.ltrim("-+ #0123456789");
    if (format.consume_front("*"))
      take(4);
    std::optional<uint64_t> precisionOffset;
    uint32_t precision = UINT32_MAX;
    if (format.consume_front(".*"))
      precisionOffset = take(4);
    else if (format.consume_front(".") && format.consumeInteger(10, precision))
      precision = 0;
    bool isLong = !format.empty() && StringRef("lzjt").contains(format.front());
    format = format.ltrim("hlzjtL");
    if (format.empty())
      return;
    char conversion = toLower(format.front());
    format = format.drop_front();
    if (conversion == 's') {
      Value *string = load(builder.getPtrTy(), take(8));
      Value *limit = builder.getInt32(precision);
      if (precisionOffset)
        limit = load(builder.getInt32Ty(), *precisionOffset);
      mark(builder, string, limit);
    } else if (conversion != '%') {
      take(isLong || StringRef("aefgp").contains(conversion) ? 8 : 4);
    }
  }
}

void markPrintedStrings(Function &kernel) {
  for (Instruction &instruction : instructions(kernel)) {
    auto *call = dyn_cast<CallInst>(&instruction);
    const Function *callee = call ? call->getCalledFunction() : nullptr;
    if (!callee || callee->getName() != "vprintf" || call->arg_size() != 2 ||
        !all_of(call->args(), [](const Use &argument) {
          return argument->getType()->isPointerTy();
        }))
      continue;
    IRBuilder<> builder(call);
    Value *format = call->getArgOperand(0), *buffer = call->getArgOperand(1);
    bool hasArguments = !isa<ConstantPointerNull>(buffer);
    if (StringRef text; getConstantStringInfo(format, text)) {
      if (hasArguments)
        markArguments(builder, text, buffer);
      continue;
    }
    mark(builder, format, builder.getInt32(UINT32_MAX));
    const auto *local = dyn_cast<AllocaInst>(objectBehind(buffer));
    if (hasArguments &&
        (!local || any_of(local->getAllocatedType()->subtypes(),
                          [](Type *type) { return type->isPointerTy(); })))
      emitUnknown(builder, "a 'printf' of a pointer, with a format that is not "
                           "a literal,");
  }
}

static bool isLiteralOrNull(const Value *string) {
  SmallVector<const Value *> objects;
  getUnderlyingObjects(string, objects);
  return all_of(objects, [](const Value *object) {
    const auto *global = dyn_cast<GlobalVariable>(object);
    return global ? global->isConstant() : isa<ConstantData>(object);
  });
}

static void insertReadingLoop(Instruction &at, Value *string, Value *limit) {
  BasicBlock *before = at.getParent(), *after = before->splitBasicBlock(&at);
  auto addBlock = [&] {
    return BasicBlock::Create(at.getContext(), "", before->getParent(), after);
  };
  BasicBlock *header = addBlock(), *body = addBlock();
  before->getTerminator()->setSuccessor(0, header);
  IRBuilder<> builder(header);
  builder.SetCurrentDebugLocation(at.getDebugLoc());
  PHINode *index = builder.CreatePHI(builder.getInt32Ty(), 2);
  builder.CreateCondBr(
      builder.CreateOr(builder.CreateICmpSLT(index, limit),
                       builder.CreateICmpSLT(limit, builder.getInt32(0))),
      body, after);
  builder.SetInsertPoint(body);
  Value *letter = builder.CreateLoad(builder.getInt8Ty(),
                                     builder.CreatePtrAdd(string, index));
  index->addIncoming(builder.getInt32(0), before);
  index->addIncoming(builder.CreateNSWAdd(index, builder.getInt32(1)), body);
  builder.CreateCondBr(builder.CreateIsNotNull(letter), header, after);
}

void readPrintedStrings(Function &kernel) {
  SmallVector<Instruction *> marks;
  for (Instruction &instruction : instructions(kernel))
    if (isPrintedString(instruction))
      marks.push_back(&instruction);
  for (Instruction *each : marks) {
    if (!isLiteralOrNull(each->getOperand(0)))
      insertReadingLoop(*each, each->getOperand(0), each->getOperand(1));
    each->eraseFromParent();
  }
}

} // namespace kopt
