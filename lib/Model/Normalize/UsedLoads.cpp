// In optimised code, limits each load to the threads that use its value.
//
// Compilers load what a thread then throws away. LLVM speculates a load out of
// its `if`, nvcc widens a load of three members to four, and Triton lets spare
// threads repeat the others' loads and predicates only the store:
//
//   x = data[tid % 64];
//   if (tid < 64) data[tid] = 2 * x;   // thread 64 reads what thread 0 writes
//
// Such a read races and does no harm. So each load is put under a condition
// that holds whenever its value reaches an effect. It stays in its place, so a
// thread that uses the value has the races that it had. The safety verifier
// must see every load, and does without this step.
#include "Model/Normalize/Steps.h"

#include "kernel-opt/Model/Kernel.h"
#include "kernel-opt/Semantics/Primitive.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

#include <map>

namespace kopt {

using namespace llvm;

/// A use that only keeps the load from being deleted.
static bool isFakeUse(const User *user) {
  const auto *call = dyn_cast<IntrinsicInst>(user);
  return call && call->getIntrinsicID() == Intrinsic::fake_use;
}

static bool isArithmetic(const Instruction &step) {
  std::optional<Primitive> primitive = primitiveOf(step);
  return primitive ? primitive == Primitive::Opaque ||
                         primitive == Primitive::Register
                   : !step.mayReadOrWriteMemory() && !step.isTerminator() &&
                         !isa<AllocaInst>(step);
}

/// A conjunct of `predicate` that is the same in all lanes of a warp, such as
/// Triton's `(tid & 96) == 0`, or null.
static Value *warpUniformPartOf(Value *predicate, unsigned depth = 0) {
  using namespace PatternMatch;
  constexpr unsigned deepest = 4;
  Value *a = nullptr, *b = nullptr;
  if (depth < deepest &&
      match(predicate, m_LogicalAnd(m_Value(a), m_Value(b)))) {
    Value *part = warpUniformPartOf(a, depth + 1);
    return part ? part : warpUniformPartOf(b, depth + 1);
  }
  Instruction *id = nullptr;
  uint64_t bits = 0;
  if (!match(predicate,
             m_ICmp(m_And(m_Trunc(m_Instruction(id)), m_ConstantInt(bits)),
                    m_Constant())) ||
      bits % warpSize != 0 || primitiveOf(*id) != Primitive::Register ||
      !match(id->getOperand(0),
             m_SpecificInt(static_cast<uint64_t>(SpecialRegister::ThreadId))) ||
      !match(id->getOperand(1), m_Zero()))
    return nullptr;
  std::optional<Dim3> block = readBounds(*id->getFunction()).requiredBlock;
  return block && (*block)[0] % warpSize == 0 ? predicate : nullptr;
}

namespace {

/// A predicate, and the value that it has.
using Condition = PointerIntPair<Value *, 1, bool>;

/// The conditions of which one holds if a load's value is used.
class Uses {
public:
  Uses(LoadInst &load, const DominatorTree &dominators, const LoopInfo &loops)
      : load(load), dominators(dominators), loops(loops) {}

  /// Empty if the value may always be used.
  SmallVector<Condition> find() {
    SmallVector<Condition> found = search();
    if (passesShuffle || none_of(values, [](const Instruction *step) {
          return primitiveOf(*step) == Primitive::Shuffle;
        }))
      return found;
    passesShuffle = true;
    values.clear();
    conditions.clear();
    return search();
  }

private:
  SmallVector<Condition> search() {
    constexpr size_t mostSteps = 200, mostConditions = 4;
    values.insert(&load);
    // NOLINTNEXTLINE(modernize-loop-convert): following a use adds values.
    for (size_t next = 0; next < values.size(); ++next)
      for (Use &use : values[next]->uses())
        if (!follow(use) || values.size() > mostSteps ||
            conditions.size() > mostConditions)
          return {};
    // In a later iteration, a condition must be what it was at the load.
    if (any_of(conditions, [&](Condition each) {
          return !isKnownAtLoad(each.getPointer(), /*depth=*/0);
        }))
      return {};
    return SmallVector<Condition>(conditions.getArrayRef());
  }

  bool isKnownAtLoad(const Value *value, unsigned depth) const {
    constexpr unsigned deepest = 6;
    const auto *step = dyn_cast<Instruction>(value);
    if (!step || (dominators.dominates(step, &load) &&
                  !(passesBackEdge && loops.getLoopFor(step->getParent()))))
      return true;
    return depth < deepest && isArithmetic(*step) && !isa<PHINode>(step) &&
           !step->isIntDivRem() &&
           all_of(
               step->operand_values(),
               [&](const Value *operand) {
                 return isKnownAtLoad(operand, depth + 1);
               });
  }

  bool add(Value *predicate, bool value) {
    // After a shuffle, it is another lane of the warp that uses the value.
    if (passesShuffle)
      predicate = value ? warpUniformPartOf(predicate) : nullptr;
    if (!predicate || !predicate->getType()->isIntegerTy(1) ||
        !isKnownAtLoad(predicate, /*depth=*/0))
      return false;
    conditions.insert({predicate, value});
    return true;
  }

  /// Returns false if the use may have an effect under no known condition.
  bool follow(Use &use) {
    auto *user = cast<Instruction>(use.getUser());
    unsigned position = use.getOperandNo(), opcode = user->getOpcode();
    if (isFakeUse(user) ||
        (isa<SelectInst>(user) && position > 0 &&
         add(user->getOperand(0), position == 1)) ||
        ((opcode == Instruction::And || opcode == Instruction::Or) &&
         add(user->getOperand(1 - position), opcode == Instruction::And)))
      return true;
    BasicBlock *block = user->getParent(),
               *above = block->getSinglePredecessor();
    if (auto *branch =
            above ? dyn_cast<BranchInst>(above->getTerminator()) : nullptr;
        branch && branch->isConditional() && !isa<PHINode>(user) &&
        !dominators.dominates(block, load.getParent()) &&
        add(branch->getCondition(), branch->getSuccessor(0) == block))
      return true;
    passesBackEdge |= isa<PHINode>(user) && loops.isLoopHeader(block);
    values.insert(user);
    constexpr unsigned shuffledOperand = 2;
    return isArithmetic(*user) || (primitiveOf(*user) == Primitive::Shuffle &&
                                   position == shuffledOperand);
  }

  LoadInst &load;
  const DominatorTree &dominators;
  const LoopInfo &loops;
  SmallSetVector<Instruction *, 16> values;
  SmallSetVector<Condition, 4> conditions;
  bool passesBackEdge = false, passesShuffle = false;
};

} // namespace

/// Copies the arithmetic of `value` that comes after `load` to before it.
static Value *computeBefore(Value *value, LoadInst &load,
                            const DominatorTree &dominators) {
  auto *step = dyn_cast<Instruction>(value);
  if (!step || dominators.dominates(step, &load))
    return value;
  Instruction *copy = step->clone();
  for (Use &operand : copy->operands())
    operand = computeBefore(operand, load, dominators);
  copy->insertBefore(load.getIterator());
  return copy;
}

/// Whether the load is the side of a branch on one of `conditions` already.
static bool isGuardedBy(const LoadInst &load, ArrayRef<Condition> conditions) {
  const BasicBlock *above = load.getParent()->getSinglePredecessor();
  const auto *branch =
      above ? dyn_cast<BranchInst>(above->getTerminator()) : nullptr;
  return branch && branch->isConditional() &&
         is_contained(conditions,
                      Condition(branch->getCondition(),
                                branch->getSuccessor(0) == load.getParent()));
}

/// Replaces a vector load, of which only some elements are used, by loads of
/// those.
static bool dropUnusedElements(LoadInst &load) {
  auto *type = dyn_cast<FixedVectorType>(load.getType());
  std::map<uint64_t, SmallVector<Instruction *, 1>> used;
  for (User *user : load.users()) {
    if (isFakeUse(user))
      continue;
    const auto *index = isa<ExtractElementInst>(user)
                            ? dyn_cast<ConstantInt>(user->getOperand(1))
                            : nullptr;
    if (!index)
      return false;
    used[index->getZExtValue()].push_back(cast<Instruction>(user));
  }
  if (!type || used.empty() || used.size() == type->getNumElements())
    return false;
  IRBuilder<> builder(&load);
  for (const auto &[index, users] : used) {
    LoadInst *element = builder.CreateLoad(
        type->getElementType(),
        builder.CreateConstGEP1_64(type->getElementType(),
                                   load.getPointerOperand(), index));
    element->copyMetadata(load);
    for (Instruction *user : users)
      user->replaceAllUsesWith(element);
  }
  while (!load.use_empty())
    cast<Instruction>(load.user_back())->eraseFromParent();
  load.eraseFromParent();
  return true;
}

static SmallVector<LoadInst *> findPlainLoads(Function &kernel) {
  SmallVector<LoadInst *> loads;
  for (Instruction &step : instructions(kernel))
    if (auto *load = dyn_cast<LoadInst>(&step); load && load->isSimple()) {
      const Value *object = objectBehind(load->getPointerOperand());
      const auto *parameter = dyn_cast<Argument>(object);
      if (!isa<AllocaInst>(object) && !(parameter && parameter->hasByValAttr()))
        loads.push_back(load);
    }
  return loads;
}

void limitLoadsToTheirUses(Function &kernel) {
  bool isChanged = false;
  for (LoadInst *load : findPlainLoads(kernel))
    isChanged |= dropUnusedElements(*load);

  DominatorTree dominators(kernel);
  LoopInfo loops(dominators);
  SmallVector<std::pair<LoadInst *, SmallVector<Condition>>> found;
  for (LoadInst *load : findPlainLoads(kernel))
    if (SmallVector<Condition> conditions =
            Uses(*load, dominators, loops).find();
        !conditions.empty() && !isGuardedBy(*load, conditions))
      found.emplace_back(load, std::move(conditions));
  // In `a && b`, each of two loads is needed only if the other says so. Only
  // the earlier is known at the later, so one of them always stays.
  SmallVector<std::pair<LoadInst *, Value *>> guards;
  for (auto &[load, conditions] : found) {
    IRBuilder<> builder(load);
    SmallVector<Value *> holds;
    for (Condition each : conditions) {
      Value *predicate = computeBefore(each.getPointer(), *load, dominators);
      holds.push_back(each.getInt() ? predicate : builder.CreateNot(predicate));
    }
    guards.emplace_back(load, builder.CreateOr(holds));
  }
  for (auto [load, guard] : reverse(guards)) {
    BasicBlock *before = load->getParent();
    Instruction *end = SplitBlockAndInsertIfThen(guard, load->getIterator(),
                                                 /*Unreachable=*/false);
    PHINode *either = IRBuilder<>(load).CreatePHI(load->getType(), 2);
    load->moveBefore(end->getIterator());
    load->replaceAllUsesWith(either);
    either->addIncoming(load, end->getParent());
    either->addIncoming(Constant::getNullValue(load->getType()), before);
  }
  if (isChanged || !guards.empty())
    noteAssumption(kernel, Assumption::UnusedLoadsAreHarmless);
}

} // namespace kopt
