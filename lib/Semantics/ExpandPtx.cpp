// Rewrites an `asm` statement, by applying the rule of each instruction in turn
// and keeping the PTX registers as LLVM values. Branches are not followed, with
// one exception, the loop in which libraries wait for an mbarrier:
//
//   AGAIN: mbarrier.try_wait.parity.shared.b64 p, [%0], %1;
//          @!p bra AGAIN;
//
// That becomes one blocking wait. Any other statement with a branch gives
// unknown results, and unknown effects too unless all its instructions are
// pure.
#include "Semantics/PrimitiveKinds.h"
#include "Semantics/Rules.h"

#include "kernel-opt/Semantics/InlinePtx.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

namespace kopt {

using namespace llvm;

namespace {

class Statement {
public:
  explicit Statement(CallBase &call) : call(call), builder(&call) {}

  SmallVector<Value *> expand() {
    const auto &code = *cast<InlineAsm>(call.getCalledOperand());
    unsigned outputs = bindOperands(code);
    std::vector<PtxInstruction> instructions =
        parseInlinePtx(code.getAsmString());
    std::string condition = takeSkip(instructions, code.getAsmString());
    bool branches = any_of(instructions, isBranch);
    ArrayRef<PtxInstruction> loop = findMbarrierWaitLoop(instructions);
    if (any_of(instructions, [&](const PtxInstruction &each) {
          return isBranch(each) && !hasLabel(code.getAsmString(), each);
        }))
      emitUnknown(builder, "a branch out of inline PTX");
    if (branches && loop.empty()) {
      if (!all_of(instructions, isHarmless))
        emitUnknown(builder, "inline PTX that branches");
      registers.clear();
    } else {
      for (ArrayRef rest(instructions); !rest.empty();) {
        bool isLoop = rest.data() == loop.data();
        if (isLoop)
          runWaitLoop(loop, condition);
        else
          run(rest.front(), /*blocks=*/false);
        rest = rest.drop_front(isLoop ? loop.size() : 1);
      }
    }
    SmallVector<Value *> results;
    for (unsigned index = 0; index < outputs; ++index)
      results.push_back(read("$" + std::to_string(index)));
    return results;
  }

private:
  static bool isBranch(const PtxInstruction &instruction) {
    return StringRef(instruction.mnemonic).starts_with("bra");
  }
  static bool hasLabel(StringRef text, const PtxInstruction &branch) {
    return branch.operands.size() == 1 &&
           any_of(
               drop_begin(split(text, branch.operands[0])),
               [](StringRef after) { return after.ltrim().starts_with(":"); });
  }
  static bool isMbarrierTest(const PtxInstruction &instruction) {
    StringRef name = instruction.mnemonic;
    return name.starts_with("mbarrier.") && name.contains("_wait");
  }
  static bool isHarmless(const PtxInstruction &instruction) {
    return isBranch(instruction) ||
           StringRef(instruction.mnemonic).starts_with("nanosleep") ||
           isPure(instruction.mnemonic);
  }

  /// The registers that a harmless instruction writes.
  static SmallVector<StringRef> writtenBy(const PtxInstruction &instruction) {
    if (instruction.operands.empty() || !isPure(instruction.mnemonic))
      return {};
    return elementsOfPtxOperand(instruction.operands.front());
  }

  /// Finds `AGAIN: test p; @!p bra AGAIN`, or `AGAIN: test p; @p bra DONE; bra
  /// AGAIN; DONE:`, if it holds all of the statement's branches. Empty if not.
  static ArrayRef<PtxInstruction>
  findMbarrierWaitLoop(ArrayRef<PtxInstruction> instructions) {
    auto branches = to_vector(make_filter_range(
        make_pointer_range(instructions),
        [](const PtxInstruction *each) { return isBranch(*each); }));
    if (branches.empty() || any_of(branches, [](const PtxInstruction *branch) {
          return branch->operands.size() != 1;
        }))
      return {};
    const PtxInstruction *first = branches.front(), *last = branches.back();
    auto targetOf = [&](const PtxInstruction *branch) {
      return find_if(instructions, [&](const PtxInstruction &each) {
        return is_contained(each.labels, branch->operands[0]);
      });
    };
    const PtxInstruction *test = targetOf(last);
    if (test >= first || !isMbarrierTest(*test) || !test->guard.empty() ||
        test->operands.empty())
      return {};
    const std::string &passed = test->operands[0];
    bool endsOnSuccess = branches.size() == 1
                             ? last->guard == "!" + passed
                             : branches.size() == 2 && last->guard.empty() &&
                                   first->guard == passed &&
                                   targetOf(first) == last + 1;
    // Each try must be the same test, and must alone decide the branch.
    auto changesTest = [&](StringRef written) {
      return any_of(test->operands, [&](StringRef operand) {
        return operand.contains(written);
      });
    };
    ArrayRef loop(test, last + 1);
    if (!endsOnSuccess ||
        any_of(loop.drop_front(), [&](const PtxInstruction &each) {
          return !isHarmless(each) || any_of(writtenBy(each), changesTest);
        }))
      return {};
    return loop;
  }

  /// Removes a first instruction that branches over a wait loop to the end of
  /// the statement, and returns the guard under which the loop then runs.
  static std::string takeSkip(std::vector<PtxInstruction> &instructions,
                              StringRef text) {
    if (instructions.size() < 2)
      return "";
    const PtxInstruction &skip = instructions.front();
    ArrayRef rest = ArrayRef(instructions).drop_front();
    if (!isBranch(skip) || skip.guard.empty() || !hasLabel(text, skip) ||
        findMbarrierWaitLoop(rest).size() != rest.size() ||
        any_of(instructions, [&](const PtxInstruction &each) {
          return is_contained(each.labels, skip.operands[0]);
        }))
      return "";
    std::string guard =
        skip.guard[0] == '!' ? skip.guard.substr(1) : "!" + skip.guard;
    instructions.erase(instructions.begin());
    return guard;
  }

  void runWaitLoop(ArrayRef<PtxInstruction> loop, const std::string &guard) {
    PtxInstruction test = loop.front();
    test.guard = guard;
    run(test, /*blocks=*/true);
    if (guard.empty())
      registers[keyOf(test.operands[0])] = builder.getInt64(1);
    // How often the rest has run is not known, and so neither are its results.
    for (const PtxInstruction &instruction : loop.drop_front())
      for (StringRef written : writtenBy(instruction))
        registers.erase(keyOf(written));
  }

  /// Gives each input placeholder its value, and an output that is tied to an
  /// input (`"+r"`) that input's. Returns the number of outputs.
  unsigned bindOperands(const InlineAsm &code) {
    unsigned position = 0, outputs = 0, argument = 0;
    for (const InlineAsm::ConstraintInfo &operand : code.ParseConstraints()) {
      if (operand.Type == InlineAsm::isClobber)
        continue;
      if (operand.Type == InlineAsm::isOutput && !operand.isIndirect) {
        ++outputs;
      } else if (argument < call.arg_size()) {
        Value *value = toBits(builder, call.getArgOperand(argument++));
        registers["$" + std::to_string(position)] = value;
        if (!operand.Codes.empty() && isDigit(operand.Codes[0][0]))
          registers["$" + operand.Codes[0]] = value;
      }
      ++position;
    }
    return outputs;
  }

  static std::string keyOf(StringRef name) {
    std::optional<unsigned> index = placeholderIndex(name);
    return index ? "$" + std::to_string(*index) : name.str();
  }

  /// Evaluates a literal, a register or a sum. A register that has not been
  /// written may hold anything.
  Value *read(StringRef operand) {
    operand = operand.trim();
    if (operand.consume_front("!"))
      return toBits(builder, builder.CreateIsNull(read(operand)));
    if (int64_t literal = 0; !operand.rtrim('U').getAsInteger(0, literal))
      return builder.getInt64(literal);
    if (size_t sign = operand.find_last_of("+-");
        sign != StringRef::npos && sign > 0) {
      Value *left = read(operand.take_front(sign).rtrim("+ "));
      Value *right = read(operand.drop_front(sign + 1));
      return operand[sign] == '+' ? builder.CreateNSWAdd(left, right)
                                  : builder.CreateNSWSub(left, right);
    }
    if (Value *known = registers.lookup(keyOf(operand)))
      return known;
    Value *special = readSpecialRegister(
        Site(builder, /*name=*/"", /*isIntrinsic=*/false), operand.ltrim('%'));
    if (special)
      return special;
    auto *any =
        cast<Instruction>(emitPrimitive(builder, Primitive::Varying, {}));
    // As a predicated load leaves an output with the constraint "=r".
    if (placeholderIndex(operand))
      any->setMetadata(
          unwrittenMetadata,
          MDNode::get(any->getContext(), MDString::get(any->getContext(), "")));
    return any;
  }

  /// A load may have a destination that is wider than its type.
  bool isZeroExtendedInto(const Site &site, StringRef destination) const {
    std::optional<unsigned> index = placeholderIndex(destination);
    Type *type = call.getType();
    if (index && type->isStructTy() && *index < type->getStructNumElements())
      type = type->getStructElementType(*index);
    return index && type->isIntegerTy(64) && site.typeBits() <= 32 &&
           is_contained({"ld", "ldu"}, site.words[0]) &&
           !site.words.back().starts_with("s");
  }

  void run(const PtxInstruction &instruction, bool blocks) {
    Site site(builder, instruction.mnemonic, /*isIntrinsic=*/false);
    if (blocks)
      site.words.push_back("blocking");
    ArrayRef<std::string> operands = instruction.operands;
    SmallVector<StringRef> destinations;
    if (hasDestination(instruction))
      destinations = elementsOfPtxOperand(operands.consume_front());
    site.resultCount = destinations.size();
    // A wgmma adds to its destination, so that is an input too.
    if (site.words[0] == "wgmma")
      for (StringRef destination : destinations)
        site.accumulators.push_back(read(destination));
    if (!operands.empty())
      site.firstVectorLength = elementsOfPtxOperand(operands.front()).size();
    for (StringRef operand : operands)
      for (StringRef element : elementsOfPtxOperand(
               operand, site.has("suld") || site.has("sust"))) {
        if (operand.starts_with("["))
          site.addressInputs.push_back(site.inputs.size());
        site.inputs.push_back(read(element));
        site.spellings.push_back(element);
      }

    // `@p instruction` becomes an `if`, after which each destination has its
    // new value or its old one.
    BasicBlock *before = nullptr;
    SmallVector<Value *> old;
    if (!instruction.guard.empty()) {
      for (StringRef destination : destinations)
        old.push_back(read(destination));
      Value *guard = builder.CreateIsNotNull(read(instruction.guard));
      before = call.getParent();
      builder.SetInsertPoint(SplitBlockAndInsertIfThen(
          guard, call.getIterator(), /*Unreachable=*/false));
      builder.SetCurrentDebugLocation(call.getDebugLoc());
    }
    expandSite(site);
    BasicBlock *inside = builder.GetInsertBlock();
    builder.SetInsertPoint(&call);
    for (auto [index, destination] : enumerate(destinations)) {
      Value *result = site.results[index];
      if (isZeroExtendedInto(site, destination))
        result = builder.CreateAnd(result, UINT32_MAX);
      if (before) {
        PHINode *either = builder.CreatePHI(result->getType(), 2);
        either->addIncoming(result, inside);
        either->addIncoming(old[index], before);
        result = either;
      }
      registers[keyOf(destination)] = result;
    }
  }

  CallBase &call;
  IRBuilder<> builder;
  StringMap<Value *> registers;
};

} // namespace

SmallVector<Value *> expandInlinePtx(CallBase &call) {
  return Statement(call).expand();
}

} // namespace kopt
