#include "Lifter.h"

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
  for (Term condition : conjunctsOf(guard)) {
    if (!condition.is(Term::Kind::Zero) &&
        !condition.is(Term::Kind::NonPositive))
      continue;
    Term sum = condition->operands[0];
    for (Term id : threadVariables) {
      int64_t factor = Linear(sum).coefficientOf(id);
      // A sum of ids that is never negative is 0 only if each of them is.
      if (sum->range.low == 0 && factor > 0) {
        ids.set(id, id.number(0));
        fixed.insert(id);
      } else if (Term rest = id - sum; condition.is(Term::Kind::Zero) &&
                                       factor == 1 &&
                                       !rest.dependsOn(OnVariables)) {
        ids.set(id, rest);
        fixed.insert(id);
      }
    }
    // As in `threadIdx.y * blockDim.x + threadIdx.x == 0`.
    if (sum == threadNumber)
      for (Term id : threadVariables) {
        ids.set(id, id.number(0));
        fixed.insert(id);
      }
  }
  return fixed.size() == threadVariables.size() ? std::optional(ids)
                                                : std::nullopt;
}

Expected<std::unique_ptr<SyncModel>> liftKernel(const llvm::Function &function,
                                                const Kernel &kernel,
                                                const Launch &launch,
                                                ArrayRef<Expr> assumptions,
                                                Budget &budget, bool isStrict) {
  // Libraries read every id in branches that the lifting finds dead.
  for (std::array reads{true, true, true};;) {
    auto model = std::make_unique<SyncModel>(function);
    model->isStrict = isStrict;
    model->readsBlockId = reads;
    std::vector<Term> parameters =
        liftLaunch(*model, kernel, launch, assumptions);
    Lifter lifter(*model, kernel, parameters, budget);
    if (!lifter.lift())
      return makeError("the kernel is too large for the verifier's budget");
    for (size_t axis = 0; axis < 3; ++axis)
      reads[axis] &= isStrict || lifter.readsBlockId[axis] ||
                     model->gridSize[axis].constant();
    if (reads == model->readsBlockId)
      return model;
  }
}

} // namespace kopt
