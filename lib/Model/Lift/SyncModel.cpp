// The questions that a lifted model answers about itself.
#include "kernel-opt/Model/SyncModel.h"

namespace kopt {

std::optional<Dim3> SyncModel::constantBlock() const {
  Dim3 block;
  for (auto [extent, term] : llvm::zip(block.extents, blockSize)) {
    if (!term.constant())
      return std::nullopt;
    extent = term->value;
  }
  return block;
}

SmallVector<int, 4> SyncModel::loopsAround(const Event &event) const {
  SmallVector<int, 4> chain;
  for (int loop = event.loop; loop >= 0; loop = loops[loop].parent)
    chain.insert(chain.begin(), loop);
  return chain;
}

std::optional<std::array<Term, 3>> SyncModel::idsOfThread(Term number) const {
  Term zero = number.number(0);
  if (threadId[1].constant() && threadId[2].constant())
    return std::array{number, zero, zero};
  if (!constantBlock())
    return std::nullopt;
  Term row = floorDiv(number, blockSize[0]);
  return std::array{floorMod(number, blockSize[0]), floorMod(row, blockSize[1]),
                    floorDiv(row, blockSize[1])};
}

std::optional<Substitution> SyncModel::soleThreadOf(Term guard) const {
  Substitution ids;
  llvm::SmallDenseSet<Term> fixed;
  auto fix = [&](Term id, Term value) {
    ids.set(id, value);
    fixed.insert(id);
  };
  for (Term condition : conjunctsOf(guard)) {
    if (!condition.is(Term::Kind::Zero) &&
        !condition.is(Term::Kind::NonPositive))
      continue;
    Term sum = condition->operands[0];
    for (Term id : threadVariables) {
      int64_t factor = Linear(sum).coefficientOf(id);
      // A sum of ids that is never negative is 0 only if each of them is.
      if (sum->range.low == 0 && factor > 0)
        fix(id, id.number(0));
      else if (Term rest = id - sum; condition.is(Term::Kind::Zero) &&
                                     factor == 1 &&
                                     !rest.dependsOn(OnVariables))
        fix(id, rest);
    }
    // As in `threadIdx.y * blockDim.x + threadIdx.x == 0`.
    if (sum == threadNumber)
      for (Term id : threadVariables)
        fix(id, id.number(0));
  }
  return fixed.size() == threadVariables.size() ? std::optional(ids)
                                                : std::nullopt;
}

} // namespace kopt
