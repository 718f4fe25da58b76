// Finds the flags and barriers whose order the others already give.
//
//   SetFlag<MTE2_V>(0);  WaitFlag<MTE2_V>(0);
//   PipeBarrier<PIPE_ALL>();
//
// Either line makes the other redundant. Candidates are removed greedily, and
// each removal is kept only if the kernel is still proved. It must also add
// nothing to what a strict proof leaves open, so a flag stays if only automatic
// synchronisation, or an assumption about pointers, makes it look spare.
#include "Sync/Ascend/Proof/Prove.h"
#include "kernel-opt/Model/SourceInfo.h"
#include "llvm/IR/Instruction.h"

namespace kopt {

using namespace pipes;

using Places = std::set<Location>;
/// Identifies potential faults across the variants of one kernel.
using FaultKeys =
    std::set<std::tuple<StringRef, const Event *, const Event *, std::string>>;

static FaultKeys proveWithout(LiftedKernel &lifted, const Places &dropped) {
  FaultKeys keys;
  std::vector<Step> steps = lifted.program({}, dropped);
  for (const PotentialPipeFault &potential : findPotentialFaults(lifted, steps))
    keys.insert(
        {potential.id, potential.first, potential.second, potential.detail});
  return keys;
}

/// The groups of calls to try to remove. First come each barrier and each set
/// with its next wait, from the end of the kernel backwards. Then come all the
/// calls of one flag together, for flags that go round a loop.
static std::vector<Places> findRemovableGroups(const LiftedKernel &lifted) {
  std::vector<Places> candidates;
  llvm::MapVector<std::tuple<unsigned, unsigned, Term>, Places> byFlag;
  std::vector<Step> steps = lifted.program();
  auto placeOf = [](const Step &step) {
    return locationOf(*step.event->instruction);
  };
  for (auto [index, step] : llvm::enumerate(steps)) {
    if (step.is(PipeOp::Barrier) || step.is(PipeOp::DataBarrier))
      candidates.push_back({placeOf(step)});
    if (!step.is(PipeOp::Set) && !step.is(PipeOp::Wait))
      continue;
    for (Term id : {step.x, Term()})
      byFlag[{static_cast<unsigned>(step.pipe), step.other, id}].insert(
          placeOf(step));
    for (const Step &wait : llvm::drop_begin(steps, index))
      if (step.is(PipeOp::Set) && wait.is(PipeOp::Wait) &&
          wait.pipe == step.pipe && wait.other == step.other &&
          wait.x == step.x) {
        candidates.push_back({placeOf(step), placeOf(wait)});
        break;
      }
  }
  std::reverse(candidates.begin(), candidates.end());
  llvm::append_range(candidates, llvm::make_second_range(byFlag));
  return candidates;
}

std::vector<Location> findRedundantPipeSync(ArrayRef<NormalKernel> kernels,
                                            const PipeOptions &options) {
  Budget budget(options.budgetSteps);
  std::vector<std::pair<std::unique_ptr<LiftedKernel>, FaultKeys>> subjects;
  std::vector<Places> candidates;
  Places needed, dropped;
  for (const NormalKernel &kernel : kernels) {
    std::unique_ptr<LiftedKernel> lifted =
        LiftedKernel::create(kernel, options, budget);
    if (!lifted)
      return {};
    std::vector<Places> own = findRemovableGroups(*lifted);
    if (own.empty())
      continue;
    // A kernel that is not proved keeps everything, including what it shares
    // with other kernels.
    if (!lifted->unmodelled.empty() ||
        (!options.cores && llvm::any_of(lifted->program(), isBetweenCores)) ||
        !proveWithout(*lifted, {}).empty()) {
      for (const Places &places : own)
        needed.insert(places.begin(), places.end());
      continue;
    }
    llvm::append_range(candidates, own);
    lifted->isStrict = true;
    FaultKeys before = proveWithout(*lifted, {});
    subjects.emplace_back(std::move(lifted), std::move(before));
  }
  std::set<Places> tried;
  for (Places places : candidates) {
    if (budget.isSpent() || !tried.insert(places).second ||
        llvm::any_of(places, [&](const Location &place) {
          return place.line <= 0 || needed.contains(place);
        }))
      continue;
    places.insert(dropped.begin(), dropped.end());
    bool isSpare = llvm::all_of(subjects, [&](const auto &subject) {
      LiftedKernel &lifted = *subject.first;
      lifted.isStrict = true;
      if (!std::ranges::includes(subject.second, proveWithout(lifted, places)))
        return false;
      lifted.isStrict = false;
      return proveWithout(lifted, places).empty();
    });
    if (isSpare && !budget.isSpent())
      dropped = std::move(places);
  }
  return {dropped.begin(), dropped.end()};
}

} // namespace kopt
