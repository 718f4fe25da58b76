#include "Sync/Ascend/Spelling.h"

#include "kernel-opt/Sync/Pipes.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace kopt {

using llvm::formatv;

std::string pipes::quoteInputsOf(const SyncModel &model, Term term) {
  constexpr size_t mostNames = 6;
  Strings names;
  for (Term input : variablesOf(term, OnArgument))
    // The end of a loop depends on the arguments too.
    if (!model.loopEndings.contains(input->symbol))
      names.push_back("'" + input->symbol->name + "'");
  if (size_t count = names.size(); count > mostNames + 1) {
    names.resize(mostNames);
    names.push_back(std::to_string(count - mostNames) + " more");
  }
  if (names.size() < 2)
    return names.empty() ? "the inputs" : names.front();
  return llvm::join(ArrayRef(names).drop_back(), ", ") + " and " + names.back();
}

std::string PipeAction::spell(StringRef scope) const {
  if (operation == PipeOp::SyncAll)
    return (scope + (other ? "SyncAll<false>()" : "SyncAll()")).str();
  if (operation == PipeOp::CrossSet)
    return formatv("{0}CrossCoreSetFlag<{1}, PIPE_{2}>({3})", scope, other,
                   kopt::spell(pipe), id);
  if (operation == PipeOp::Barrier)
    return formatv("{0}PipeBarrier<PIPE_{1}>()", scope, kopt::spell(pipe));
  return formatv("{0}{1}Flag<{0}HardEvent::{2}_{3}>(EVENT_ID{4})", scope,
                 operation == PipeOp::Set ? "Set" : "Wait", kopt::spell(pipe),
                 kopt::spell(Pipe(other)), id);
}

namespace pipes {

static StringRef functionNameOf(PipeOp operation) {
  switch (operation) {
  case PipeOp::Set:
    return "SetFlag";
  case PipeOp::Wait:
    return "WaitFlag";
  case PipeOp::Barrier:
    return "PipeBarrier";
  case PipeOp::DataBarrier:
    return "DataSyncBarrier";
  case PipeOp::Lock:
    return "Mutex::Lock";
  case PipeOp::Unlock:
    return "Mutex::Unlock";
  case PipeOp::Take:
    return "AllocTensor";
  case PipeOp::Enqueue:
    return "EnQue";
  case PipeOp::Dequeue:
    return "DeQue";
  case PipeOp::Free:
    return "FreeTensor";
  case PipeOp::CrossSet:
    return "CrossCoreSetFlag";
  case PipeOp::CrossWait:
    return "CrossCoreWaitFlag";
  case PipeOp::SyncAll:
    return "SyncAll";
  case PipeOp::SlotSet:
    return "IBSet";
  case PipeOp::SlotWait:
    return "IBWait";
  case PipeOp::InitOrder:
    return "InitDetermineComputeWorkspace";
  case PipeOp::WaitPrevious:
    return "WaitPreBlock";
  case PipeOp::NotifyNext:
    return "NotifyNextBlock";
  case PipeOp::WaitTask:
    return "WaitPreTaskEnd";
  case PipeOp::StartTask:
    return "SetNextTaskStart";
  case PipeOp::Atomic:
    return "SetAtomic";
  case PipeOp::Finish:
    return "WaitIterateAll";
  case PipeOp::ReserveId:
    return "AllocEventID";
  case PipeOp::ReleaseId:
    return "ReleaseEventID";
  case PipeOp::QueueDepth:
    return "InitBuffer";
  case PipeOp::TilingData:
    return "GET_TILING_DATA";
  case PipeOp::DescribeTensor:
    return "SetGlobalBuffer";
  case PipeOp::ResetBuffers:
    return "TPipe::Reset";
  }
  llvm_unreachable("every operation is handled");
}

std::string describe(const Step &step, int64_t x, int64_t y) {
  StringRef name = functionNameOf(step.operation);
  switch (step.operation) {
  case PipeOp::Set:
  case PipeOp::Wait:
    return formatv("'{0}<{1}_{2}>({3})'", name, spell(step.pipe),
                   spell(Pipe(step.other)), x);
  case PipeOp::Barrier:
    return formatv("'{0}<PIPE_{1}>'", name, spell(step.pipe));
  case PipeOp::Lock:
  case PipeOp::Unlock:
    return formatv("'{0}<PIPE_{1}>({2})'", name, spell(step.pipe),
                   x % allocatedMutex);
  case PipeOp::CrossSet:
    return formatv("'{0}<{1}, PIPE_{2}>({3})'", name, step.other,
                   spell(step.pipe), x);
  case PipeOp::CrossWait:
    return formatv("'{0}({1})'", name, x);
  case PipeOp::SlotSet:
  case PipeOp::SlotWait:
    return formatv("'{0}' of core {1}, event {2}", name, x, y);
  default:
    return formatv("'{0}'", name);
  }
}

} // namespace pipes
} // namespace kopt
