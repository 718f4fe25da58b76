// Builds the key of a potential fault from its kind and its instructions.
#include "Sync/Repair/FaultKeys.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Metadata.h"

namespace kopt {

using namespace llvm;

static constexpr StringRef identityMetadata = "kopt.identity";

void numberInstructions(Function &kernel) {
  LLVMContext &context = kernel.getContext();
  unsigned number = 0;
  for (Instruction &instruction : instructions(kernel))
    if (instruction.mayReadOrWriteMemory())
      instruction.setMetadata(
          identityMetadata,
          MDNode::get(context,
                      MDString::get(context, std::to_string(++number))));
}

/// The events whose synchronisation may bear on `fault`: for a race within a
/// block, those between the accesses or in a loop around either; else all.
static ArrayRef<Event> eventsBearingOn(const Prover &prover,
                                       const PotentialFault &fault) {
  const SyncModel &model = prover.model;
  if (fault.kind != PotentialFault::Kind::Race ||
      fault.other != &prover.sameBlockThread || prover.hasSignals())
    return model.events;
  unsigned begin = std::min(fault.first->position, fault.second->position),
           end = std::max(fault.first->position, fault.second->position);
  for (const Event *event : {fault.first, fault.second})
    for (int loop : model.loopsAround(*event)) {
      begin = std::min(begin, model.loops[loop].begin);
      end = std::max(end, model.loops[loop].end);
    }
  return ArrayRef(model.events).slice(begin, end - begin);
}

std::string keyOf(const Prover &prover, const PotentialFault &fault,
                  bool includesBarriers) {
  std::string key = std::to_string(static_cast<int>(fault.kind)) +
                    (fault.other == &prover.otherBlockThread ? "b" : "t");
  for (const Event *event : {fault.first, fault.second})
    if (const MDNode *identity =
            event ? event->instruction->getMetadata(identityMetadata) : nullptr)
      key += " " + cast<MDString>(identity->getOperand(0))->getString().str();
  if (includesBarriers)
    for (const Event &event : eventsBearingOn(prover, fault))
      if (event.kind != Primitive::Access)
        key += "|" + std::to_string(static_cast<int>(event.kind));
  return key;
}

} // namespace kopt
