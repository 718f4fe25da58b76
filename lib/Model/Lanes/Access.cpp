// Lists a kernel's shared and global accesses for the lane tracer, whether they
// are written as IR loads, stores and atomics, as NVVM intrinsics, or as inline
// PTX. Each entry is one machine instruction's request: an address and a width
// per lane. Textures, bulk copies and local memory are left out, so the list
// serves the performance analyses and not the verifier.
#include "kernel-opt/Model/Access.h"

#include "kernel-opt/Model/Machine.h"
#include "kernel-opt/Semantics/InlinePtx.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

namespace kopt {

using namespace llvm;
using Kind = Access::Kind;

/// The widest access that the hardware has within `bytes`.
static unsigned accessWidth(uint64_t bytes) {
  return std::clamp<uint64_t>(bit_floor(bytes), 1, 16);
}

static void addIfSharedOrGlobal(std::vector<Access> &accesses,
                                const Access &access) {
  if (access.address &&
      (access.space == Space::Global || access.space == Space::Shared))
    accesses.push_back(access);
}

/// Adds an IR load, store or atomic. The code generator splits a value that is
/// wider than its alignment, so that becomes several accesses.
static void addPlain(std::vector<Access> &accesses,
                     const Instruction &instruction) {
  constexpr uint64_t mostBytes = 512;
  bool isStore = isa<StoreInst>(instruction),
       isLoad = isa<LoadInst>(instruction);
  const Value *pointer = instruction.getOperand(isStore ? 1 : 0);
  Type *type = isLoad ? instruction.getType()
                      : instruction.getOperand(isStore ? 0 : 1)->getType();
  uint64_t bytes = std::min(
      instruction.getDataLayout().getTypeStoreSize(type).getKnownMinValue(),
      mostBytes);
  unsigned width = accessWidth(
      isLoad || isStore
          ? std::min(bytes, getLoadStoreAlignment(&instruction).value())
          : bytes);
  for (uint64_t offset = 0; offset < bytes; offset += width)
    addIfSharedOrGlobal(accesses,
                        {&instruction, pointer, static_cast<int64_t>(offset),
                         spaceOfPointer(*pointer),
                         isLoad    ? Kind::Load
                         : isStore ? Kind::Store
                                   : Kind::Atomic,
                         width});
}

/// The bytes that modifiers such as `.v4.f32` name.
static unsigned widthOf(StringRef mnemonic) {
  unsigned count = 1, bits = 32;
  for (StringRef part : split(mnemonic, '.')) {
    unsigned number = 0;
    if (part.size() < 2 || part.drop_front().getAsInteger(10, number))
      continue;
    if (part.front() == 'v')
      count = number;
    else if (StringRef("bsuf").contains(part.front()))
      bits = number;
  }
  return accessWidth(static_cast<uint64_t>(count) * bits / 8);
}

/// Adds a wmma load or store as ptxas expands it, eight rows at a time: 16
/// bytes of each with `ldmatrix`, or else a word or two for each of four lanes.
/// Returns false for the shapes and types that it does not know.
static bool addFragment(std::vector<Access> &accesses, StringRef mnemonic,
                        Access access, const Value *stride) {
  SmallVector<StringRef> words(split(mnemonic, '.'));
  unsigned m = 0, n = 0, k = 0, bits = 0;
  for (StringRef word : words) {
    if (word.consume_front("m") && !word.consumeInteger(10, m) &&
        word.consume_front("n") && !word.consumeInteger(10, n) &&
        word.consume_front("k"))
      word.consumeInteger(10, k);
    else if (!word.starts_with("p") && word.size() > 1)
      word.ltrim("bfstu").getAsInteger(10, bits);
  }
  bool isA = is_contained(words, "a"), isB = is_contained(words, "b");
  unsigned rows = isB ? k : m, columns = isA ? k : n;
  if (is_contained(words, "col"))
    std::swap(rows, columns);
  access.isMatrix = access.space == Space::Shared && (isA || isB) && bits <= 16;
  access.bytes = access.isMatrix ? 16 : bits == 32 && !isA && !isB ? 8 : 4;
  unsigned lanesPerRow = access.isMatrix ? 1 : 4,
           runBytes = lanesPerRow * access.bytes;
  if (bits < 8 || bits > 32 || rows < 8 || rows > 32 || columns > 32 ||
      columns * bits / 8 < runBytes)
    return false;
  access.lanes = maskTrailingOnes<uint32_t>(8 * lanesPerRow);
  for (unsigned row = 0; row < rows; row += 8)
    for (unsigned offset = 0; offset < columns * bits / 8; offset += runBytes) {
      Access part = access;
      part.offsetBytes += offset;
      part.fragment = {stride, columns, bits / 8, row, lanesPerRow};
      addIfSharedOrGlobal(accesses, part);
    }
  return true;
}

/// Adds the accesses of a PTX instruction, or of the intrinsic that is named
/// after it. `addresses` has an entry for each operand that is an address, and
/// `copyBytes` is the size of a `cp.async`, and `stride` that of a wmma
/// fragment.
static void addInstruction(std::vector<Access> &accesses, StringRef mnemonic,
                           const Operation &operation,
                           MutableArrayRef<Access> addresses,
                           unsigned copyBytes, const Value *stride) {
  StringRef opcode = mnemonic.split('.').first;
  if (opcode == "cp" && operation.isAsync && addresses.size() == 2 &&
      !mnemonic.contains("bulk")) {
    addresses[0].space = Space::Shared;
    addresses[0].kind = Kind::Store;
    addresses[0].bytes = addresses[1].bytes = accessWidth(copyBytes);
    for_each(addresses, [&](const Access &access) {
      addIfSharedOrGlobal(accesses, access);
    });
  }
  if (addresses.empty() || !is_contained({"ld", "st", "atom", "red", "atomic",
                                          "ldmatrix", "stmatrix", "wmma"},
                                         opcode))
    return;
  Access access = addresses[0];
  access.kind = !operation.writes ? Kind::Load
                : operation.reads ? Kind::Atomic
                                  : Kind::Store;
  access.bytes = widthOf(mnemonic);
  if (operation.space != Space::Generic)
    access.space = operation.space;
  else if (access.address && access.address->getType()->isPointerTy())
    access.space = spaceOfPointer(*access.address);
  if (opcode == "wmma" && addFragment(accesses, mnemonic, access, stride))
    return;
  access.isOpaque |= opcode == "wmma";
  if (opcode.ends_with("matrix")) {
    access.isMatrix = true;
    access.bytes = 16;
    // Eight lanes supply the row addresses of each 8x8 matrix.
    access.lanes = mnemonic.contains(".x1")   ? 0xff
                   : mnemonic.contains(".x2") ? 0xffff
                                              : UINT32_MAX;
  }
  addIfSharedOrGlobal(accesses, access);
}

static const Value *strideOf(const CallBase &call, StringRef operand) {
  std::optional<int64_t> literal = asmConstant(call, operand);
  return literal
             ? ConstantInt::get(Type::getInt64Ty(call.getContext()), *literal)
             : asmOperand(call, operand);
}

static void addAssembly(std::vector<Access> &accesses, const CallBase &call) {
  StringMap<const Value *> predicates;
  for (const PtxInstruction &instruction : parseInlinePtx(
           cast<InlineAsm>(call.getCalledOperand())->getAsmString())) {
    // CUDA passes a predicate as a number: `setp.ne.b32 p, %1, 0`.
    if (instruction.mnemonic.starts_with("setp.ne.") &&
        instruction.operands.size() == 3 && instruction.operands[2] == "0")
      predicates[instruction.operands[0]] =
          asmOperand(call, instruction.operands[1]);
    std::optional<Operation> operation = describePtx(instruction.mnemonic);
    if (!operation)
      continue;
    SmallVector<Access, 2> addresses;
    for (StringRef operand : instruction.operands) {
      if (!operand.consume_front("["))
        continue;
      auto [base, offset] = operand.rtrim("] ").split('+');
      addresses.push_back({&call, asmOperand(call, base.trim()),
                           asmConstant(call, offset.trim()).value_or(0)});
    }
    for (Access &access : addresses) {
      access.guard = predicates.contains(instruction.guard)
                         ? predicates[instruction.guard]
                         : asmOperand(call, instruction.guard);
      access.isOpaque = !instruction.guard.empty() && !access.guard;
    }
    std::optional<int64_t> copyBytes =
        instruction.operands.size() > 2
            ? asmConstant(call, instruction.operands[2])
            : std::nullopt;
    addInstruction(accesses, instruction.mnemonic, *operation, addresses,
                   copyBytes.value_or(16),
                   instruction.operands.size() > 2
                       ? strideOf(call, instruction.operands[2])
                       : nullptr);
  }
}

static void addIntrinsic(std::vector<Access> &accesses, const CallBase &call) {
  StringRef name = call.getCalledOperand()->getName();
  if (isa<MemIntrinsic>(call))
    for (auto [position, pointer] : enumerate(call.args()))
      if (pointer->getType()->isPointerTy())
        addIfSharedOrGlobal(accesses,
                            {.instruction = &call,
                             .address = pointer,
                             .space = spaceOfPointer(*pointer),
                             .kind = position == 0 ? Kind::Store : Kind::Load,
                             .bytes = 1,
                             .isOpaque = true});
  std::optional<Operation> operation = describeIntrinsic(name);
  if (!operation || !name.consume_front("llvm.nvvm."))
    return;
  SmallVector<Access, 2> addresses;
  for (const Value *argument : call.args())
    if (argument->getType()->isPointerTy())
      addresses.push_back({&call, argument});
  unsigned copyBytes = 16;
  name.split("shared.global.").second.consumeInteger(10, copyBytes);
  addInstruction(accesses, name, *operation, addresses, copyBytes,
                 name.contains(".stride")
                     ? call.getArgOperand(call.arg_size() - 1)
                     : nullptr);
}

std::vector<Access> findAccesses(const Function &kernel) {
  std::vector<Access> accesses;
  for (const Instruction &instruction : instructions(kernel)) {
    if (isa<LoadInst, StoreInst, AtomicRMWInst, AtomicCmpXchgInst>(instruction))
      addPlain(accesses, instruction);
    else if (const auto *call = dyn_cast<CallBase>(&instruction))
      (call->isInlineAsm() ? addAssembly : addIntrinsic)(accesses, *call);
  }
  return accesses;
}

const Value *objectOf(const Access &access) {
  // Inline PTX takes its address as an integer, so search back through the
  // additions and truncations for the pointer that it was made from.
  constexpr size_t mostVisited = 32;
  SmallSetVector<const Value *, 8> work;
  work.insert(access.address);
  for (size_t next = 0; next < std::min(work.size(), mostVisited); ++next) {
    const Value *value = work[next];
    if (value->getType()->isPointerTy()) {
      const Value *object = getUnderlyingObjectAggressive(
          getUnderlyingObject(value, /*MaxLookup=*/0));
      return isa<GlobalVariable, Argument>(object) ? object : nullptr;
    }
    if (unsigned opcode = Operator::getOpcode(value);
        opcode == Instruction::Add || opcode == Instruction::Trunc ||
        opcode == Instruction::PtrToInt)
      work.insert_range(cast<User>(value)->operand_values());
  }
  return nullptr;
}

} // namespace kopt
