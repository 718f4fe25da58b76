// Names and operands, by the PTX manual's "Instruction Operands" and "Special
// Registers". Each register has a stack slot until the function is complete.
#include "Import/PTX/FunctionLifter.h"

#include "kernel-opt/Support/Text.h"
#include "kernel-opt/Target/Arch.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/NVPTXAddrSpace.h"

namespace kopt::ptx {

using llvm::AllocaInst;
using llvm::Type;

static constexpr StringRef laneNames = "xyzw", colorNames = "rgba";

Type *typeOf(ScalarType type, llvm::LLVMContext &context) {
  return !type.isFloat()   ? Type::getIntNTy(context, type.bits)
         : type.bits == 32 ? Type::getFloatTy(context)
                           : Type::getDoubleTy(context);
}

unsigned addressSpaceOf(std::optional<StateSpace> space) {
  using namespace llvm::NVPTXAS;
  // As in clang's IR, locals and parameters have generic addresses.
  return space == StateSpace::Global     ? ADDRESS_SPACE_GLOBAL
         : space == StateSpace::Shared   ? ADDRESS_SPACE_SHARED
         : space == StateSpace::Constant ? ADDRESS_SPACE_CONST
                                         : ADDRESS_SPACE_GENERIC;
}

Instruction::Instruction(PtxInstruction parsed)
    : PtxInstruction(std::move(parsed)) {
  opcode = StringRef(mnemonic).split('.').first;
  for (StringRef word : llvm::drop_begin(llvm::split(mnemonic, '.'))) {
    if (std::optional<ScalarType> type = ScalarType::parse(word))
      types.push_back(*type);
    else
      modifiers.push_back(word);
  }
}

bool Instruction::hasOnly(std::initializer_list<StringRef> words) const {
  return llvm::all_of(modifiers, [&](StringRef modifier) {
    return llvm::is_contained(words, modifier);
  });
}

void FunctionLifter::fail(StringRef part, const Twine &message) {
  if (!error.empty())
    return;
  StringRef text = statement ? statement->text : source.name;
  size_t at = part.empty() ? 0 : text.find(part);
  error = syntax.describeError(text.drop_front(at == StringRef::npos ? 0 : at),
                               message);
}

static std::string quote(StringRef text) {
  constexpr size_t longest = 60;
  return "'" + printable(text.take_front(longest)) + "'";
}

bool FunctionLifter::hasOperands(const Instruction &instruction, size_t count) {
  if (instruction.operands.size() != count)
    fail("", quote(instruction.mnemonic) + " takes " +
                 counted(count, "operand") + ", and has " +
                 Twine(instruction.operands.size()));
  return error.empty();
}

AllocaInst *FunctionLifter::createSlot(Type *type, const Twine &name) {
  llvm::BasicBlock &entry = function.getEntryBlock();
  return llvm::IRBuilder<>(&entry, entry.begin())
      .CreateAlloca(type, nullptr, name);
}

FunctionLifter::Binding FunctionLifter::declare(const Variable &variable,
                                                StringRef name,
                                                unsigned scope) {
  auto createRegister = [&] {
    return registers.emplace_back(
        createSlot(builder.getIntNTy(variable.type.bits)));
  };
  Binding binding{&variable};
  if (variable.space > StateSpace::Local) {
    binding.address = variable.isExtern ? globals.lookup(name) : nullptr;
    if (!binding.address)
      binding.address = createGlobal(variable, *function.getParent());
  } else if (variable.space == StateSpace::Register && variable.lanes > 1) {
    for (auto [lane, color] :
         llvm::zip(laneNames.take_front(variable.lanes), colorNames))
      scopes[scope].names[(name + "." + Twine(lane)).str()] =
          scopes[scope].names[(name + "." + Twine(color)).str()] = {
              &variable, createRegister()};
  } else if (variable.space == StateSpace::Local || isAggregate(variable)) {
    AllocaInst *memory = createSlot(
        llvm::ArrayType::get(builder.getInt8Ty(), variable.bytes()), name);
    memory->setAlignment(llvm::Align(
        std::max<uint64_t>(variable.alignment, (variable.type.bits + 7) / 8)));
    binding.address = memory;
  } else {
    binding.slot = createRegister();
  }
  return scopes[scope].names[name] = binding;
}

std::optional<FunctionLifter::Binding> FunctionLifter::lookUp(StringRef name) {
  StringRef whole = name.split('.').first;
  for (unsigned index = statement ? statement->scope : 0;;
       index = source.outerScopes[index]) {
    Scope &scope = scopes[index];
    // A register of a range gets its slot when it is first used.
    for (size_t length = whole.rtrim("0123456789").size();
         length < whole.size() && !scope.names.contains(whole); ++length)
      if (const Variable *range = scope.ranges.lookup(whole.take_front(length)))
        if (uint64_t number = 0;
            !whole.drop_front(length).getAsInteger(10, number) &&
            number < range->rangeSize)
          declare(*range, whole, index);
    if (auto found = scope.names.find(name); found != scope.names.end())
      return found->second;
    if (index == 0)
      break;
  }
  llvm::GlobalValue *global = globals.lookup(name);
  return global ? std::optional(Binding{.address = global}) : std::nullopt;
}

Strings FunctionLifter::elementsOf(StringRef operand) {
  Strings elements;
  if (std::optional<Binding> vector = lookUp(operand);
      vector && !vector->slot && !vector->address) {
    for (char lane : laneNames.take_front(vector->variable->lanes))
      elements.push_back((operand + "." + Twine(lane)).str());
    return elements;
  }
  if (!lookUp(operand) &&
      llvm::is_contained({"%tid", "%ntid", "%ctaid", "%nctaid"}, operand))
    return {(operand + ".x").str(), (operand + ".y").str(),
            (operand + ".z").str(), "0"};
  // A texture fetch may have a predicate after its vector.
  for (StringRef part : llvm::split(operand, '|'))
    for (StringRef element : elementsOfPtxOperand(part.trim()))
      elements.push_back(element.str());
  return elements;
}

Value *FunctionLifter::readSpecialRegister(StringRef name) {
  if (name == "WARP_SZ")
    return builder.getInt32(warpSize);
  if (!name.consume_front("%"))
    return nullptr;
  std::string dotted = name.str();
  llvm::replace(dotted, '_', '.');
  for (StringRef spelling : {StringRef(dotted), name})
    if (llvm::Intrinsic::ID id = llvm::Intrinsic::lookupIntrinsicID(
            ("llvm.nvvm.read.ptx.sreg." + spelling).str()))
      return builder.CreateIntrinsic(id, ArrayRef<Value *>());
  bool isWide = name.ends_with("_64") || name == "current_graph_exec";
  if (!isWide &&
      llvm::none_of(std::array{"clock_", "globaltimer_", "pm", "reserved_smem",
                               "aggr_smem", "total_smem", "dynamic_smem"},
                    [&](StringRef start) { return name.starts_with(start); }))
    return nullptr;
  return emitAsm(((isWide ? "mov.b64" : "mov.b32") + (" $0, %" + name)).str(),
                 builder.getIntNTy(isWide ? 64 : 32), {}, /*hasEffects=*/true);
}

Value *FunctionLifter::addressOf(const Binding &binding) {
  if (binding.address)
    return binding.address;
  // A scalar parameter has no address until the code asks for one.
  Type *type = binding.slot->getAllocatedType();
  AllocaInst *copy = createSlot(type);
  builder.CreateStore(builder.CreateLoad(type, binding.slot), copy);
  return copy;
}

Value *FunctionLifter::readBits(StringRef operand, ScalarType type) {
  operand = operand.trim();
  StringRef rest = operand;
  bool isNegated = rest.consume_front("!");
  rest = rest.ltrim();
  bool isGeneric = rest.consume_front("generic(");
  StringRef start = rest;
  if (!takeIdentifier(rest).empty() && rest.consume_front("."))
    takeIdentifier(rest);
  StringRef name = start.drop_back(rest.size());
  rest = rest.ltrim();
  if (isGeneric)
    rest.consume_front(")");

  Value *value = nullptr;
  std::optional<Binding> binding = lookUp(name);
  if (!binding)
    value = readSpecialRegister(name);
  else if (binding->slot && binding->variable->space == StateSpace::Register)
    value =
        builder.CreateLoad(binding->slot->getAllocatedType(), binding->slot);
  else if (binding->slot || binding->address)
    value = builder.CreatePtrToInt(addressOf(*binding), builder.getInt64Ty());

  if (!value || name == "WARP_SZ") {
    std::optional<uint64_t> bits = evaluateConstant(operand, type);
    if (!bits)
      fail(operand,
           name.empty() || binding
               ? "expected a register or a constant, not " + quote(operand)
               : quote(name) + " is not declared");
    if (type.bits == 1)
      return builder.getInt1(bits != 0U);
    return builder.getInt(
        llvm::APInt(64, bits.value_or(0)).sextOrTrunc(type.bits));
  }
  if (isNegated)
    value = value->getType()->isIntegerTy(1) ? builder.CreateNot(value)
                                             : builder.CreateIsNull(value);
  if (rest.empty())
    return value;
  // An address may have an offset, in bytes or as an array's index.
  uint64_t scale = 1;
  if (auto *array = llvm::dyn_cast_or_null<llvm::GlobalVariable>(
          binding ? binding->address : nullptr);
      array && array->getValueType()->isArrayTy() && rest.consume_front("[") &&
      rest.consume_back("]"))
    scale =
        array->getValueType()->getArrayElementType()->getScalarSizeInBits() / 8;
  else if (!rest.starts_with("+") && !rest.starts_with("-"))
    rest = "";
  std::optional<uint64_t> offset = evaluateConstant(rest, {.bits = 64});
  if (!offset && operand.ends_with("]") && !rest.contains('['))
    return builder.CreateAdd(
        value,
        builder.CreateMul(
            builder.CreateSExtOrTrunc(readAddress(rest), value->getType()),
            llvm::ConstantInt::get(value->getType(), scale)));
  if (!offset)
    fail(operand, "expected ',' or ';' after " + quote(name));
  return offset.value_or(0) == 0
             ? value
             : builder.CreateAdd(
                   value, builder.getInt(
                              llvm::APInt(64, *offset * scale)
                                  .sextOrTrunc(
                                      value->getType()->getIntegerBitWidth())));
}

Value *FunctionLifter::read(StringRef operand, ScalarType type) {
  // "Operand Size Exceeding Instruction-Type Size": the low bits count.
  return builder.CreateBitCast(
      builder.CreateZExtOrTrunc(readBits(operand, type),
                                builder.getIntNTy(type.bits)),
      typeOf(type, builder.getContext()));
}

Value *FunctionLifter::toPointer(Value *address,
                                 std::optional<StateSpace> space) {
  // A 32-bit address is small, and the rules for inline PTX extend its sign.
  return builder.CreateIntToPtr(
      builder.CreateSExtOrTrunc(address, builder.getInt64Ty()),
      builder.getPtrTy(addressSpaceOf(space)));
}

Value *FunctionLifter::toBits(Value *value) {
  Type *type = value->getType();
  return type->isPointerTy()
             ? builder.CreatePtrToInt(value, builder.getInt64Ty())
             : builder.CreateBitCast(
                   value, builder.getIntNTy(type->getPrimitiveSizeInBits()));
}

AllocaInst *FunctionLifter::slotOf(StringRef name) {
  std::optional<Binding> binding = lookUp(name);
  if (binding && binding->slot)
    return binding->slot;
  fail(name,
       quote(name) + (binding ? " is not a register" : " is not declared"));
  return nullptr;
}

void FunctionLifter::write(StringRef name, Value *value, bool isSigned) {
  if (AllocaInst *slot = name == "_" ? nullptr : slotOf(name))
    builder.CreateStore(builder.CreateIntCast(
                            toBits(value), slot->getAllocatedType(), isSigned),
                        slot);
}

} // namespace kopt::ptx
