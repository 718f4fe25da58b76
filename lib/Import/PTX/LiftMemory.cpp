// Plain loads and stores, block barriers, and the `asm` statement that stands
// for any instruction which LLVM has no form of its own for.
#include "Import/PTX/FunctionLifter.h"

#include "Semantics/Rules.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/IntrinsicsNVPTX.h"

namespace kopt::ptx {

using llvm::Type;
namespace Intrinsic = llvm::Intrinsic;

/// Whether a modifier of `ld` or `st` leaves it a plain access.
static bool isPlain(StringRef word) {
  return parseStateSpace(word) || word.starts_with("L1::") ||
         word.starts_with("L2::") ||
         llvm::is_contained({"v2", "v4", "v8", "weak", "volatile", "nc", "ca",
                             "cg", "cs", "lu", "cv", "wb", "wt"},
                            word);
}

/// A scalar parameter is kept as a register is, so that a pointer which passes
/// through it can be followed.
bool FunctionLifter::liftParameterAccess(const Instruction &instruction,
                                         StringRef address, StringRef data) {
  std::optional<Binding> binding = lookUp(takeIdentifier(address));
  if (!binding || !binding->slot ||
      binding->variable->space != StateSpace::Parameter)
    return false;
  ScalarType type = instruction.types[0];
  Strings elements = elementsOf(data);
  std::optional<uint64_t> offset =
      address.trim().empty() ? 0 : evaluateConstant(address, {.bits = 64});
  uint64_t bytes = binding->variable->bytes();
  if (!offset || *offset >= bytes ||
      8 * *offset + type.bits * elements.size() > 8 * bytes) {
    fail("[", "the access is not within the parameter");
    return true;
  }
  Type *slotType = binding->slot->getAllocatedType();
  unsigned bits = slotType->getIntegerBitWidth(), position = 8 * *offset;
  for (const std::string &element : elements) {
    if (position + type.bits > bits)
      break;
    Value *whole = builder.CreateLoad(slotType, binding->slot);
    if (instruction.opcode != "st") {
      write(element,
            builder.CreateTrunc(position ? builder.CreateLShr(whole, position)
                                         : whole,
                                builder.getIntNTy(type.bits)),
            type.isSigned());
    } else {
      Value *part = builder.CreateZExt(toBits(read(element, type)), slotType);
      if (type.bits < bits)
        part = builder.CreateOr(
            builder.CreateAnd(whole, ~llvm::APInt::getBitsSet(
                                         bits, position, position + type.bits)),
            builder.CreateShl(part, position));
      builder.CreateStore(part, binding->slot);
    }
    position += type.bits;
  }
  return true;
}

/// "Data Movement and Conversion Instructions: ld", "ldu" and "st".
bool FunctionLifter::liftAccess(const Instruction &instruction) {
  bool isStore = instruction.opcode == "st";
  if ((!isStore && instruction.opcode != "ld" && instruction.opcode != "ldu") ||
      instruction.types.size() != 1 || instruction.types[0].bits < 8 ||
      !llvm::all_of(instruction.modifiers, isPlain) ||
      !hasOperands(instruction, 2 + instruction.has("L2::cache_hint")))
    return false;
  ScalarType type = instruction.types[0];
  StringRef address = instruction.operands[!isStore],
            data = instruction.operands[isStore];
  address.consume_back(".unified");
  if (address.consume_front("[") && !address.consume_back("]"))
    fail(address, "expected ']', and then ',' or ';'");
  if (liftParameterAccess(instruction, address.trim(), data))
    return true;

  Strings elements = elementsOf(data);
  size_t length = instruction.has("v8")   ? 8
                  : instruction.has("v4") ? 4
                                          : 1 + instruction.has("v2");
  if (elements.size() != length) {
    fail(data, "expected " + Twine(length) + " registers");
    return true;
  }
  // The rule for inline PTX knows which elements a volatile vector has, and a
  // sink leaves an element of a store out.
  bool isVolatile = instruction.has("volatile");
  if (length > 1 &&
      (isVolatile || (isStore && llvm::is_contained(elements, "_"))))
    return false;
  std::optional<StateSpace> space;
  for (StringRef word : instruction.modifiers)
    space = space ? space : parseStateSpace(word);
  Value *pointer = toPointer(readAddress(address), space);
  Type *scalar = typeOf(type, builder.getContext()),
       *whole =
           length == 1 ? scalar : llvm::FixedVectorType::get(scalar, length);
  llvm::Align alignment(length * type.bits / 8);

  // Each member of a struct parameter is a value of its own to the verifier.
  if (space == StateSpace::Parameter && !isStore) {
    for (auto [index, element] : llvm::enumerate(elements))
      write(element,
            builder.CreateLoad(
                scalar, builder.CreateConstGEP1_64(scalar, pointer, index)),
            type.isSigned());
  } else if (isStore) {
    Value *value = llvm::PoisonValue::get(whole);
    for (auto [index, element] : llvm::enumerate(elements))
      value =
          length == 1
              ? read(element, type)
              : builder.CreateInsertElement(value, read(element, type), index);
    builder.CreateAlignedStore(value, pointer, alignment, isVolatile);
  } else {
    llvm::LoadInst *load =
        builder.CreateAlignedLoad(whole, pointer, alignment, isVolatile);
    if (instruction.has("nc") || instruction.opcode == "ldu")
      markNonCoherent(*load);
    for (auto [index, element] : llvm::enumerate(elements))
      write(element,
            length == 1 ? load : builder.CreateExtractElement(load, index),
            type.isSigned());
  }
  return true;
}

/// What `__syncthreads()` and its kin compile to. All threads of the block must
/// reach the same one, which the verifier does not ask of an `asm` statement.
bool FunctionLifter::liftBlockBarrier(const Instruction &instruction) {
  bool reduces = instruction.has("red");
  if ((instruction.opcode != "bar" &&
       !(instruction.opcode == "barrier" && instruction.has("aligned"))) ||
      statement->isFromInlineAsm ||
      !instruction.hasOnly(
          {"cta", "sync", "aligned", "red", "popc", "and", "or"}) ||
      instruction.operands.size() != (reduces ? 3 : 1))
    return false;
  Value *id = read(instruction.operands[reduces], {});
  if (!reduces) {
    builder.CreateIntrinsic(Intrinsic::nvvm_barrier_cta_sync_aligned_all, id);
    return true;
  }
  write(instruction.operands[0],
        builder.CreateIntrinsic(
            instruction.has("popc")
                ? Intrinsic::nvvm_barrier_cta_red_popc_aligned_all
            : instruction.has("and")
                ? Intrinsic::nvvm_barrier_cta_red_and_aligned_all
                : Intrinsic::nvvm_barrier_cta_red_or_aligned_all,
            {id,
             read(instruction.operands[2], {ScalarType::Kind::Predicate, 1})}));
  return true;
}

static StringRef constraintOf(const Type *type) {
  switch (type->isPointerTy() ? 64 : type->getIntegerBitWidth()) {
  case 1:
    return "b";
  case 8:
    return "c";
  case 16:
    return "h";
  case 32:
    return "r";
  case 64:
    return "l";
  default:
    return "q";
  }
}

/// The first `tiedInputs` inputs are what the results hold beforehand.
llvm::CallInst *FunctionLifter::emitAsm(StringRef text,
                                        ArrayRef<Type *> results,
                                        ArrayRef<Value *> inputs,
                                        bool hasEffects, size_t tiedInputs) {
  Strings constraints;
  SmallVector<Type *> types;
  for (const Type *result : results)
    constraints.push_back(("=" + constraintOf(result)).str());
  for (auto [index, input] : llvm::enumerate(inputs)) {
    types.push_back(input->getType());
    constraints.push_back(index < tiedInputs
                              ? std::to_string(index)
                              : constraintOf(input->getType()).str());
  }
  Type *returned = results.empty() ? builder.getVoidTy()
                   : results.size() == 1
                       ? results.front()
                       : llvm::StructType::get(builder.getContext(), results);
  llvm::CallInst *call = builder.CreateCall(
      llvm::InlineAsm::get(
          llvm::FunctionType::get(returned, types, /*isVarArg=*/false),
          (text + ";").str(), llvm::join(constraints, ","), hasEffects),
      inputs);
  call->setDoesNotThrow();
  if (hasEffects) {
    call->setConvergent();
  } else {
    call->setDoesNotAccessMemory();
    call->addFnAttr(llvm::Attribute::WillReturn);
  }
  return call;
}

void FunctionLifter::liftAsInlineAsm(const Instruction &instruction) {
  StringRef opcode = instruction.opcode;
  // The result of a video instruction is unknown, whichever bytes of its
  // operands it selects or negates.
  Strings plain = instruction.operands;
  if (opcode.starts_with("v") && opcode != "vote")
    for (std::string &operand : plain)
      operand = StringRef(operand).ltrim('-').split('.').first.str();
  ArrayRef<std::string> operands = plain;
  Strings spelled, written;
  SmallVector<Type *> results;
  SmallVector<Value *> inputs;
  auto braced = [](const Strings &parts, bool isVector) {
    return isVector ? "{" + llvm::join(parts, ", ") + "}"
                    : llvm::join(parts, "|");
  };
  // Nothing says which operands an unknown instruction writes. It makes the
  // verdict `unknown` whichever they are.
  if (!operands.empty() && hasDestination(instruction) &&
      !evaluateConstant(operands.front(), {})) {
    StringRef destination = operands.consume_front();
    Strings parts = elementsOf(destination);
    for (std::string &part : parts)
      if (llvm::AllocaInst *slot = part == "_" ? nullptr : slotOf(part)) {
        // A wgmma adds to its destination.
        if (opcode == "wgmma")
          inputs.push_back(builder.CreateLoad(slot->getAllocatedType(), slot));
        written.push_back(
            std::exchange(part, "$" + std::to_string(results.size())));
        results.push_back(slot->getAllocatedType());
      }
    spelled.push_back(
        braced(parts, destination.starts_with("{") ||
                          (parts.size() > 1 && !destination.contains('|'))));
  }
  size_t tiedInputs = inputs.size();
  auto pass = [&](Value *value) {
    inputs.push_back(value);
    return "$" + std::to_string(results.size() + inputs.size() - 1);
  };
  ScalarType type =
      instruction.types.empty() ? ScalarType() : instruction.types.back();
  auto spellSource = [&](StringRef operand) {
    Strings parts = elementsOf(operand);
    for (std::string &part : parts) {
      // Some rules need a size or a count to be a literal.
      if (int64_t literal = 0;
          part == "_" ||
          (!type.isFloat() && !StringRef(part).getAsInteger(0, literal)))
        continue;
      bool isReal = part.find_first_of(".fFdD") == 1 && llvm::isDigit(part[0]);
      Value *value = readBits(
          part, isReal && type.isFloat() ? type
                : isReal ? ScalarType{.bits = part.size() > 10 ? 64U : 32U}
                         : ScalarType{.bits = 64});
      // The predicate `ignore-src` is a source size of nothing or all.
      if (opcode == "cp" && spelled.size() == 3 &&
          value->getType()->isIntegerTy(1))
        value = builder.CreateSelect(value, builder.getInt32(0),
                                     read(instruction.operands[2], {}));
      part = pass(value);
    }
    return braced(parts, operand.starts_with("{") || parts.size() > 1);
  };
  // The handle of a texture and an address in tensor memory are no pointers.
  bool hasPointers = !llvm::is_contained(
      {"tcgen05", "tex", "tld4", "txq", "suld", "sust", "sured", "suq"},
      opcode);
  for (StringRef operand : operands) {
    if (!operand.consume_front("[")) {
      spelled.push_back(spellSource(operand));
      continue;
    }
    operand.consume_back(".unified");
    if (!operand.consume_back("]"))
      return fail(operand, "expected ']', and then ',' or ';'");
    Strings parts = splitPtxOperands(operand);
    for (auto [index, part] : llvm::enumerate(parts)) {
      Value *address = index == 0 ? readAddress(part) : nullptr;
      part = !address      ? spellSource(part)
             : hasPointers ? pass(toPointer(address, std::nullopt))
                           : pass(address);
    }
    spelled.push_back("[" + llvm::join(parts, ", ") + "]");
  }
  if (!error.empty())
    return;
  // The carry flag, and the other lanes of an `mma`, are effects too.
  bool hasEffects = !isPure(instruction.mnemonic) || instruction.has("cc") ||
                    instruction.has("sync") ||
                    llvm::is_contained(
                        {"addc", "subc", "madc", "activemask", "vote"}, opcode);
  llvm::CallInst *call =
      emitAsm(instruction.mnemonic + " " + llvm::join(spelled, ", "), results,
              inputs, hasEffects, tiedInputs);
  for (auto [index, name] : llvm::enumerate(written))
    write(name,
          written.size() == 1 ? call : builder.CreateExtractValue(call, index));
}

} // namespace kopt::ptx
