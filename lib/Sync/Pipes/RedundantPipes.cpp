// Finds the flags and barriers whose order the others already give.
#include "Cuts.h"
#include "Survey.h"
#include "kernel-opt/Model/SourceInfo.h"
#include "llvm/IR/Instruction.h"

namespace kopt {

using namespace pipes;

using Places = std::set<Location>;
using Names =
    std::set<std::tuple<StringRef, const Event *, const Event *, std::string>>;

static Names surveyWithout(Lifted &lifted, const Places &dropped) {
  Names names;
  std::vector<Step> steps = lifted.program({}, dropped);
  for (const Concern &concern : survey(lifted, steps))
    names.insert({concern.id, concern.first, concern.second, concern.detail});
  return names;
}

/// Each barrier; each set with the next wait for its pipes; and for flags that
/// go round a loop, all the steps of one flag. The last come first.
static std::vector<Places> findCandidates(const Lifted &lifted) {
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
  std::vector<std::pair<std::unique_ptr<Lifted>, Names>> subjects;
  std::vector<Places> candidates;
  Places needed, dropped;
  for (const NormalKernel &kernel : kernels) {
    std::unique_ptr<Lifted> lifted =
        llvm::expectedToOptional(Lifted::create(kernel, options, budget))
            .value_or(nullptr);
    if (!lifted)
      return {};
    std::vector<Places> own = findCandidates(*lifted);
    if (own.empty())
      continue;
    // Only a proved kernel can spare anything.
    if (!lifted->obstacles.empty() ||
        (!options.cores &&
         llvm::any_of(lifted->program(), Cuts::isBetweenCores)) ||
        !surveyWithout(*lifted, {}).empty()) {
      for (const Places &places : own)
        needed.insert(places.begin(), places.end());
      continue;
    }
    llvm::append_range(candidates, own);
    lifted->isStrict = true;
    Names before = surveyWithout(*lifted, {});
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
      Lifted &lifted = *subject.first;
      lifted.isStrict = true;
      if (!std::ranges::includes(subject.second, surveyWithout(lifted, places)))
        return false;
      lifted.isStrict = false;
      return surveyWithout(lifted, places).empty();
    });
    if (isSpare && !budget.isSpent())
      dropped = std::move(places);
  }
  return {dropped.begin(), dropped.end()};
}

} // namespace kopt
