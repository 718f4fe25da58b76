// How much of each on-chip memory an Ascend kernel allocates.
#include "Sync/Ascend/LiftedKernel.h"
#include "Sync/Ascend/Spelling.h"

namespace kopt {

using namespace pipes;

/// The sum of the sizes that only a run knows, or where it is too involved to
/// read, what it depends on.
static std::string describeRuntimeBytes(const SyncModel &model, Term bytes) {
  if (bytes.isFalse())
    return "";
  bool readsMemory = false;
  forEachPart(bytes, /*dependence=*/0, [&](Term part) {
    readsMemory |= part.is(Term::Kind::Apply) && !part->operands.empty();
  });
  if (readsMemory)
    return "sizes that are read from memory";
  if (llvm::all_of(Linear(bytes).parts, [](const auto &part) {
        return part.first.is(Term::Kind::Apply);
      }))
    return bytes.str();
  return "sizes that depend on " + quoteInputsOf(model, bytes);
}

std::vector<BufferUse> measureBuffers(const NormalKernel &kernel,
                                      const PipeOptions &options) {
  Budget budget(options.budgetSteps);
  std::unique_ptr<LiftedKernel> lifted =
      LiftedKernel::create(kernel, options, budget);
  std::vector<BufferUse> uses;
  for (unsigned store = 0; lifted && store < storeCount; ++store) {
    // Allocations in branches that exclude each other share their space, and so
    // do those that a reset comes between.
    llvm::MapVector<std::pair<Term, int64_t>, int64_t> byGuard;
    Term open = lifted->pool.number(0);
    for (const Buffer &buffer : llvm::make_second_range(lifted->buffers)) {
      if (buffer.store != Store(store))
        continue;
      int64_t count = std::max<int64_t>(buffer.count, 1),
              &fixed = byGuard[{buffer.event->guard, buffer.generation}];
      if (buffer.bytes.constant())
        fixed += count * llvm::alignTo(std::clamp<int64_t>(buffer.bytes->value,
                                                           0, slotUnit),
                                       bufferAlignment);
      else
        open = open + buffer.bytes * count;
    }
    if (byGuard.empty())
      continue;
    BufferUse &use = uses.emplace_back(BufferUse{
        spell(Store(store)).str(), 0, options.arch.capacityBytes[store],
        describeRuntimeBytes(lifted->model, open)});
    // A path that makes one allocation also makes those under weaker guards.
    for (auto [guard, generation] : llvm::make_first_range(byGuard)) {
      int64_t total = 0;
      for (auto [other, bytes] : byGuard)
        total +=
            other.second == generation && plainlyImplies(guard, other.first)
                ? bytes
                : 0;
      use.usedBytes = std::max(use.usedBytes, total);
    }
  }
  return uses;
}

} // namespace kopt
