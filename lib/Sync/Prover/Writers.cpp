#include "Sync/Prover/Writers.h"

#include "llvm/IR/Instructions.h"

namespace kopt {

using llvm::AtomicRMWInst;

bool overwrites(const Event &write) {
  const auto *update = llvm::dyn_cast<AtomicRMWInst>(write.instruction);
  return !write.has(Reads) ||
         (update && update->getOperation() == AtomicRMWInst::Xchg);
}

bool keepsValue(const Event &write) {
  if (const auto *swap =
          llvm::dyn_cast<llvm::AtomicCmpXchgInst>(write.instruction))
    return swap->getCompareOperand() == swap->getNewValOperand();
  const auto *update = llvm::dyn_cast<AtomicRMWInst>(write.instruction);
  if (!update)
    return false;
  const auto *operand = llvm::dyn_cast<llvm::Constant>(update->getValOperand());
  switch (update->getOperation()) {
  case AtomicRMWInst::Add:
  case AtomicRMWInst::Sub:
  case AtomicRMWInst::Or:
  case AtomicRMWInst::Xor:
  case AtomicRMWInst::UMax:
    return write.value().isFalse();
  case AtomicRMWInst::And:
  case AtomicRMWInst::UMin:
    return operand && operand->isAllOnesValue();
  case AtomicRMWInst::FAdd:
  case AtomicRMWInst::FSub:
    return operand && operand->isZeroValue();
  default:
    return false;
  }
}

bool isIdempotent(const Event &write) {
  const auto *update = llvm::dyn_cast<AtomicRMWInst>(write.instruction);
  return update &&
         llvm::is_contained({AtomicRMWInst::And, AtomicRMWInst::Or,
                             AtomicRMWInst::Max, AtomicRMWInst::Min,
                             AtomicRMWInst::UMax, AtomicRMWInst::UMin},
                            update->getOperation());
}

bool isUpdate(const Event &write, AtomicRMWInst::BinOp operation) {
  const auto *update = llvm::dyn_cast<AtomicRMWInst>(write.instruction);
  return update && update->getOperation() == operation;
}

namespace {

/// Solves equations for ids and counters, as for the digits of a number.
class IdSolver {
public:
  explicit IdSolver(ArrayRef<Term> unknowns) : unknowns(unknowns) {}

  /// Tries to make `sum` equal to `target`, with the digits that are left.
  void solve(Term sum, Term target) {
    Linear open = Linear(sum).filter([&](Term part, int64_t) {
      return variableOf(part) && !isSolved(part);
    });
    if (open.parts.empty())
      return;
    Term rest = target - thread()(sum - open.build(*sum->pool));
    llvm::stable_sort(open.parts, [](const auto &a, const auto &b) {
      return std::abs(a.second) > std::abs(b.second);
    });
    for (auto [part, factor] : open.parts) {
      Term digit = floorDiv(factor < 0 ? rest * -1 : rest, std::abs(factor));
      rest = rest - digit * factor;
      digits.emplace_back(part, digit);
    }
  }

  /// An unknown that is not solved is as in `others`, or 0 if that is null.
  SymbolicThread thread(const SymbolicThread *others = nullptr) const {
    SymbolicThread result;
    for (Term unknown : unknowns) {
      Term value;
      for (auto [part, digit] : digits) {
        if (variableOf(part) != unknown)
          continue;
        Term share =
            part.is(Term::Kind::Div) ? digit * part->operands[1] : digit;
        value = value ? value + share : share;
      }
      if (!value)
        value = others ? (*others)(unknown) : unknown.number(0);
      result.set(unknown, value);
    }
    return result;
  }

private:
  /// The unknown of which `part` is the whole, a quotient or a remainder.
  Term variableOf(Term part) const {
    if ((part.is(Term::Kind::Div) || part.is(Term::Kind::Mod)) &&
        part->operands[1].constant())
      part = part->operands[0];
    return llvm::is_contained(unknowns, part) ? part : Term();
  }

  /// A quotient and a remainder are different digits of one unknown.
  bool isSolved(Term part) const {
    Term variable = variableOf(part);
    return llvm::any_of(llvm::make_first_range(digits), [&](Term solved) {
      return variableOf(solved) == variable &&
             (solved->kind == part->kind || solved == variable ||
              part == variable);
    });
  }

  ArrayRef<Term> unknowns;
  SmallVector<std::pair<Term, Term>> digits;
};

} // namespace

/// The condition that `thread`, which sets `unknowns`, is one of the launch.
static Term isInLaunch(const SyncModel &model, const SymbolicThread &thread,
                       ArrayRef<Term> unknowns) {
  Terms conditions;
  for (Term unknown : unknowns) {
    conditions.push_back(~less(thread(unknown), 0));
    if (unknown->range.isFinite())
      conditions.push_back(lessEqual(thread(unknown), unknown->range.high));
  }
  for (unsigned axis = 0; axis < 3; ++axis)
    conditions.append(
        {less(thread(model.threadId[axis]), model.blockSize[axis]),
         less(thread(model.blockId[axis]), model.gridSize[axis])});
  return allOf(*model.threadNumber->pool, conditions);
}

/// The launch's values by which `offset` multiplies an id or a counter.
static Terms pitchesOf(Term offset) {
  Terms pitches;
  Linear sum(offset);
  for (Term part : llvm::make_first_range(sum.parts))
    if (part.is(Term::Kind::Product) && part->operands.size() == 2 &&
        part.dependsOn(OnVariables))
      for (Term factor : part->operands)
        if (!factor.dependsOn(OnVariables) &&
            !llvm::is_contained(pitches, factor))
          pitches.push_back(factor);
  return pitches;
}

/// What `pitch` is multiplied by in `offset`.
static Term digitOf(Term offset, Term pitch) {
  Linear sum(offset), lone(pitch);
  Term digit = offset.number(sum.coefficientOf(lone.parts[0].first) /
                             lone.parts[0].second);
  for (auto [part, coefficient] : sum.parts)
    if (part.is(Term::Kind::Product) && part->operands.size() == 2)
      for (unsigned side : {0, 1})
        if (part->operands[side] == pitch && part->operands[1 - side] != pitch)
          digit = digit + part->operands[1 - side] * coefficient;
  return digit;
}

SmallVector<Writer, 2> findWriters(const SyncModel &model, const Event &write,
                                   const EventInstance &read) {
  bool isLocal = write.object->space == Space::Local,
       isShared = write.object->space == Space::Shared;
  Terms unknowns = isLocal ? Terms() : model.threadVariables;
  if (!isShared && !isLocal)
    llvm::append_range(unknowns, model.blockVariables);
  for (int loop : model.loopsAround(write))
    unknowns.push_back(model.loops[loop].counter);
  Term start = read.thread(read.event.offset),
       end = start + read.thread(read.event.bytes());

  SmallVector<Writer, 2> writers;
  auto add = [&](SymbolicThread thread) {
    for (Term id : model.blockVariables)
      if (isShared)
        thread.set(id, read.thread(id));
    Term exists = isInLaunch(model, thread, unknowns) & thread(write.guard) &
                  lessEqual(thread(write.offset), start) &
                  lessEqual(end, thread(write.offset + write.bytes()));
    if (!exists.isFalse() && llvm::none_of(writers, [&](const Writer &known) {
          return llvm::equal(known.thread.renamed(), thread.renamed());
        }))
      writers.push_back({std::move(thread), exists});
  };

  IdSolver solver(unknowns);
  // With a runtime pitch, the row and the column are solved for one by one.
  Term column = write.offset, target = start;
  for (Term pitch : pitchesOf(write.offset)) {
    Term row = digitOf(column, pitch), wanted = digitOf(target, pitch);
    solver.solve(row, wanted);
    column = column - row * pitch;
    target = target - wanted * pitch;
  }
  solver.solve(column, target);
  Terms conditions = conjunctsOf(write.guard);
  Term zero = start.number(0);
  for (Term condition : conditions)
    if (condition.is(Term::Kind::Zero))
      solver.solve(condition->operands[0], zero);
  add(solver.thread());
  add(solver.thread(&read.thread));
  // Failing those, take the first or last id that a test such as `t >= 32`
  // lets through, and for `t != 0` the next one.
  for (Term condition : conditions) {
    if (condition.is(Term::Kind::NonPositive))
      solver.solve(condition->operands[0], zero);
    else if (condition.is(Term::Kind::Not) &&
             condition->operands[0]->operands.size() == 1)
      solver.solve(condition->operands[0]->operands[0], zero + 1);
  }
  add(solver.thread());
  return writers;
}

} // namespace kopt
