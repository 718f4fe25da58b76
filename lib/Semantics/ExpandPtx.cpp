// Runs the instructions of an `asm` statement through the rows, keeping its
// registers as LLVM values.
#include "Rows.h"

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
    bool branches = any_of(instructions, isBranch);
    if (branches && isSpinOnPhase(instructions)) {
      run(*find_if(instructions, isPhaseTest), /*blocks=*/true);
    } else if (branches) {
      if (!all_of(instructions, isHarmless))
        emitUnknown(builder, "inline PTX that branches");
      registers.clear();
    } else {
      for (const PtxInstruction &instruction : instructions)
        run(instruction, /*blocks=*/false);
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
  static bool isPhaseTest(const PtxInstruction &instruction) {
    StringRef name = instruction.mnemonic;
    return name.starts_with("mbarrier.") && name.contains("_wait");
  }
  static bool isHarmless(const PtxInstruction &instruction) {
    std::optional<Operation> operation = describePtx(instruction.mnemonic);
    return isBranch(instruction) ||
           StringRef(instruction.mnemonic).starts_with("nanosleep") ||
           (operation && !operation->reads && !operation->writes &&
            !operation->orders && operation->unit != Unit::Shuffle);
  }

  /// `AGAIN: test p; @!p bra AGAIN`, or `AGAIN: test p; @p bra DONE; bra
  /// AGAIN; DONE:`.
  bool isSpinOnPhase(ArrayRef<PtxInstruction> instructions) const {
    const PtxInstruction &test = instructions.front();
    if (!isPhaseTest(test) || !test.guard.empty() || test.operands.empty() ||
        !all_of(instructions.drop_front(), isHarmless))
      return false;
    auto branches = to_vector(make_filter_range(instructions, isBranch));
    const std::string &passed = test.operands[0];
    const PtxInstruction &last = branches.back();
    bool loops = last.operands.size() == 1 &&
                 is_contained(test.labels, last.operands[0]);
    return loops &&
           (branches.size() == 1 ? last.guard == "!" + passed
                                 : branches.size() == 2 && last.guard.empty() &&
                                       branches[0].guard == passed &&
                                       branches[0].operands != last.operands);
  }

  /// Returns the number of outputs.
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
    Value *special =
        readSpecialRegister(Site(builder, "", false), operand.ltrim('%'));
    return special ? special : emitPrimitive(builder, Primitive::Varying, {});
  }

  static SmallVector<StringRef> elementsOf(StringRef operand,
                                           bool withCoordinates = false) {
    if (withCoordinates && operand.consume_front("[")) {
      auto [surface, coordinates] = operand.rtrim("] ").split(',');
      SmallVector<StringRef> elements = elementsOf(coordinates.trim());
      elements.insert(elements.begin(), surface.trim());
      return elements;
    }
    if (operand.consume_front("$("))
      operand.consume_back("$)");
    else if (operand.consume_front("{"))
      operand.consume_back("}");
    // A tensor copy's coordinates follow its map, and say nothing here.
    else if (operand.consume_front("["))
      return {operand.split(',').first.rtrim("] ")};
    SmallVector<StringRef> elements;
    for (StringRef part : split(operand, operand.contains('|') ? '|' : ','))
      elements.push_back(part.trim());
    return elements;
  }

  static bool hasDestination(const Site &site, ArrayRef<std::string> operands) {
    if (operands.empty() || operands[0].starts_with("["))
      return false;
    StringRef opcode = site.words[0];
    if (opcode == "bar" || opcode == "barrier")
      return site.has("red");
    return opcode == "wgmma"
               ? site.has("mma")
               : !is_contained({"cp", "kopt", "nanosleep", "setmaxnreg"},
                               opcode);
  }

  void run(const PtxInstruction &instruction, bool blocks) {
    Site site(builder, instruction.mnemonic, /*isIntrinsic=*/false);
    if (blocks)
      site.words.push_back("blocking");
    ArrayRef<std::string> operands = instruction.operands;
    SmallVector<StringRef> destinations;
    if (hasDestination(site, operands))
      destinations = elementsOf(operands.consume_front());
    site.resultCount = destinations.size();
    // A product accumulates into its destination, and takes it first.
    if (site.words[0] == "wgmma")
      for (StringRef destination : destinations)
        site.accumulators.push_back(read(destination));
    if (!operands.empty())
      site.firstVectorLength = elementsOf(operands.front()).size();
    for (StringRef operand : operands)
      for (StringRef element :
           elementsOf(operand, site.has("suld") || site.has("sust"))) {
        site.inputs.push_back(read(element));
        site.spellings.push_back(element);
      }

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
