// Prints a model as one thread's program: its events in order, inside their
// loops, each with the guard under which it runs.
#include "Model/Lift/ModelPrinter.h"

#include "Model/Lift/SafetyModel.h"
#include "Semantics/PrimitiveKinds.h"
#include "Symbolic/TermPrinter.h"
#include "kernel-opt/Model/SourceInfo.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Instructions.h"

namespace kopt {

static StringRef nameOf(Primitive kind) {
  switch (kind) {
  case Primitive::Barrier:
    return "barrier";
  case Primitive::ClusterArrive:
    return "cluster.arrive";
  case Primitive::ClusterWait:
    return "cluster.wait";
  case Primitive::GridBarrier:
    return "grid.barrier";
  case Primitive::WarpBarrier:
    return "warp.barrier";
  case Primitive::Shuffle:
    return "shuffle";
  case Primitive::Ballot:
    return "ballot";
  case Primitive::WarpCombine:
    return "warp.combine";
  case Primitive::Fence:
    return "fence";
  case Primitive::ProxyFence:
    return "fence.proxy";
  case Primitive::Commit:
    return "commit_group";
  case Primitive::WaitGroups:
    return "wait_group";
  case Primitive::MbarrierInit:
    return "mbarrier.init";
  case Primitive::MbarrierArrive:
    return "mbarrier.arrive";
  case Primitive::MbarrierCompleteTx:
    return "mbarrier.complete_tx";
  case Primitive::MbarrierArriveAfterCopies:
    return "cp.async.mbarrier.arrive";
  case Primitive::MbarrierTest:
    return "mbarrier.test";
  case Primitive::MbarrierWait:
    return "mbarrier.wait";
  case Primitive::WgmmaFence:
    return "wgmma.fence";
  case Primitive::Accumulate:
    return "wgmma.accumulate";
  case Primitive::GridWait:
    return "griddepcontrol.wait";
  case Primitive::SetRegisters:
    return "setmaxnreg";
  case Primitive::AllocateTensorMemory:
    return "tcgen05.alloc";
  case Primitive::PipeBuffer:
    return "pipe.buffer";
  case Primitive::PipeAccess:
    return "pipe.access";
  case Primitive::PipeSync:
    return "pipe.sync";
  case Primitive::Unknown:
    return "unmodelled";
  case Primitive::Access:
    return "access";
  case Primitive::Site:
    return "site";
  case overflowEvent:
    return "overflows";
  case nullAccessEvent:
    return "is_null";
  case unwrittenUseEvent:
    return "uses_unwritten";
  case Primitive::Register:
  case Primitive::GroupValue:
  case Primitive::MapRank:
  case Primitive::ActiveMask:
    break;
  }
  llvm_unreachable("a primitive with no effects is a term, and never an event");
}

static StringRef nameOf(Scope scope) {
  switch (scope) {
  case Scope::Thread:
    return "thread scope";
  case Scope::Block:
    return "block scope";
  case Scope::Cluster:
    return "cluster scope";
  case Scope::Device:
    return "device scope";
  }
  llvm_unreachable("every scope is handled");
}

static StringRef nameOf(Space space) {
  if (space == Space::Generic)
    return "unresolved";
  if (space == Space::Local || space == Space::Constant)
    return space == Space::Local ? "local" : "constant";
  return space == Space::Shared ? "shared" : "global";
}

/// What qualifies an event, other than reading and writing.
static Strings qualifiersOf(const Event &event) {
  static constexpr std::pair<PrimitiveFlag, StringRef> names[] = {
      {IsAtomic, "atomic"},
      {IsVolatile, "volatile"},
      {Acquires, "acquire"},
      {Releases, "release"},
      {IsRelaxed, "relaxed"},
      {IsCollective, "by the warp"},
      {InCopyQueue, "cp.async"},
      {InBulkQueue, "bulk copy"},
      {InWgmmaQueue, "wgmma"},
      {OnMbarrier, "completes on an mbarrier"},
      {InAsyncProxy, "async proxy"},
      {IsUnsized, "size unknown"},
      {OnlyReads, "reads only"},
      {OnlyArrives, "arrives only"},
      {NeedsEveryThread, "needs every thread"},
      {AtAnySite, "pairs with any site"},
      {ByParity, "by parity"},
      {Drops, "drops out"},
      {IsExtra, "extra arrival"},
      {Elects, "elects"},
      {Wraps, "wraps"},
      {OnlyGlobal, "global memory only"},
      {OnlyShared, "shared memory only"},
      {NeedsWholeWarp, "needs the whole warp"},
      {NeedsWarpgroup, "needs the warpgroup"},
      {NeedsWholeBlock, "needs the block"},
      {IsNonCoherent, "non-coherent"},
      {OnlyInits, "mbarrier initialisation"}};
  // Ascend's primitives give their flags other meanings.
  if (llvm::is_contained(
          {Primitive::PipeBuffer, Primitive::PipeAccess, Primitive::PipeSync},
          event.kind))
    return {"flags 0x" + llvm::utohexstr(event.flags)};
  Strings found;
  unsigned flags = event.flags;
  if (unsigned queue = queueIn(flags); queue & InAnyTensorQueue) {
    found.emplace_back(queue & InTensorLoads    ? "tcgen05.ld"
                       : queue & InTensorStores ? "tcgen05.st"
                                                : "tcgen05.mma");
    flags &= ~queue;
  }
  for (auto [flag, name] : names)
    if ((flags & flag) && !(flag == IsAtomic && event.kind == Primitive::Fence))
      found.push_back(name.str());
  if (event.has(IsAtomic) || event.kind == Primitive::Fence)
    found.push_back(nameOf(event.scope).str());
  if (event.isRemote)
    found.emplace_back("any block of the cluster");
  return found;
}

/// The names of the operands that Primitive.h lists, without the flags.
static SmallVector<StringRef, 3> operandNamesOf(Primitive kind) {
  switch (kind) {
  case Primitive::WarpBarrier:
    return {"mask"};
  case Primitive::Shuffle:
    return {"mask", "value", "source lane"};
  case Primitive::Ballot:
    return {"mask", "predicate"};
  case Primitive::WarpCombine:
    return {"mask", "value"};
  case Primitive::WaitGroups:
    return {"pending"};
  case Primitive::MbarrierInit:
  case Primitive::MbarrierArrive:
  case Primitive::MbarrierArriveAfterCopies:
    return {"address", "arrivals", "expected bytes"};
  case Primitive::MbarrierCompleteTx:
    return {"address", "bytes"};
  case Primitive::MbarrierTest:
  case Primitive::MbarrierWait:
    return {"address", "phase"};
  case Primitive::SetRegisters:
    return {"registers", "at start"};
  case Primitive::AllocateTensorMemory:
    return {"columns", "first", "unused"};
  default:
    return {};
  }
}

/// "fadd.f32" for "fadd.2.32.2". The lifter ends an operation's name with the
/// operands' type id and width, and the result's type id.
static std::string withReadableType(StringRef name) {
  auto [rest, resultType] = name.rsplit('.');
  auto [start, width] = rest.rsplit('.');
  auto [operation, operandType] = start.rsplit('.');
  unsigned id = 0;
  if (resultType.getAsInteger(10, id) || width.getAsInteger(10, id) ||
      operandType.getAsInteger(10, id))
    return name.str();
  // An intrinsic's name has its types already.
  if (operation.contains('.'))
    return operation.str();
  if (id == llvm::Type::PointerTyID)
    return (operation + ".ptr").str();
  StringRef letters = id == llvm::Type::BFloatTyID ? "bf" : "f";
  if (id == llvm::Type::IntegerTyID)
    letters = "i";
  return (operation + "." + letters + width).str();
}

namespace {

class ModelPrinter {
public:
  explicit ModelPrinter(const SyncModel &model) : model(model) {}

  Strings print() {
    nameSymbols();
    std::string block = list(model.blockSize);
    lines.push_back("model for block (" + block + "), grid (" +
                    list(model.gridSize) + ")");
    for (Term fact : llvm::concat<const Term>(model.facts, model.threadFacts))
      if (!fact.isTrue())
        add("given " + terms.print(fact));
    for (const MemoryObject &object : model.objects)
      if (llvm::any_of(model.events, [&](const Event &event) {
            return event.object == &object;
          }))
        add(nameOf(object.space).str() + " '" + object.name + "'" +
            (object.bytes ? ", " + std::to_string(*object.bytes) + " bytes"
                          : ""));
    for (const Event &event : model.events) {
      enterLoopsOf(event);
      printEvent(event);
    }
    return std::move(lines);
  }

private:
  /// Replaces the names that only serve to keep the lifter's symbols apart.
  void nameSymbols() {
    for (Term variable : model.hostVariables)
      if (const Symbol &symbol = *variable->symbol; llvm::is_contained(
              llvm::map_range(model.inputs, std::mem_fn(&Input::name)),
              symbol.name))
        terms.rename(symbol, "host." + symbol.name);
    for (const auto &[symbol, origin] : model.origins)
      if (origin.kind == SymbolOrigin::Kind::ReadOnlyLoad)
        terms.rename(*symbol, "load." + origin.object->name);
      else if (origin.kind == SymbolOrigin::Kind::Operation)
        terms.rename(*symbol, withReadableType(symbol->name));
  }

  /// Adds a line, after the definitions of the long terms in it.
  void add(const std::string &text) {
    std::string indent(2 * (1 + openLoops.size()), ' ');
    for (const std::string &definition : terms.takeDefinitions())
      lines.push_back(indent + definition);
    lines.push_back(indent + text);
  }

  std::string list(ArrayRef<Term> operands) {
    Strings texts;
    for (Term operand : operands)
      texts.push_back(terms.print(operand));
    return llvm::join(texts, ", ");
  }

  static std::string lineOf(const Location &location) {
    return location.line > 0 ? "line " + std::to_string(location.line) + ": "
                             : "";
  }

  void enterLoopsOf(const Event &event) {
    SmallVector<int, 4> around = model.loopsAround(event);
    openLoops.erase(llvm::mismatch(openLoops, around).first, openLoops.end());
    for (int number : llvm::drop_begin(around, openLoops.size())) {
      const LoopModel &loop = model.loops[number];
      std::string text = lineOf(loop.location) + "for " +
                         terms.print(loop.counter) + " = 0, 1, ...";
      if (loop.last && loop.last.is(Term::Kind::Apply))
        terms.rename(*loop.last->symbol, "last." + terms.print(loop.counter));
      if (!loop.entry.isTrue())
        text += "; entered if " + terms.print(loop.entry);
      add(text + "; goes on if " + terms.print(loop.continues));
      openLoops.push_back(number);
    }
  }

  std::string describeAccess(const Event &event) {
    std::string text = event.has(Writes) ? "write" : "read";
    if (event.has(Writes) && event.has(Reads))
      text = "update";
    text += " " + terms.print(event.bytes());
    text += " bytes of '" + event.object->name + "' at " +
            terms.print(event.offset);
    if (const auto *update =
            llvm::dyn_cast<llvm::AtomicRMWInst>(event.instruction))
      text +=
          " with " +
          llvm::AtomicRMWInst::getOperationName(update->getOperation()).str() +
          "(" + terms.print(event.value()) + ")";
    else if (llvm::isa<llvm::AtomicCmpXchgInst>(event.instruction))
      text += " with cmpxchg(" + terms.print(event.value()) + ")";
    return text;
  }

  std::string describeOperands(const Event &event) {
    SmallVector<StringRef, 3> names = operandNamesOf(event.kind);
    Strings texts;
    for (auto [index, operand] : llvm::enumerate(event.operands)) {
      StringRef name = index < names.size() ? names[index] : "";
      std::optional<int64_t> constant = operand.constant();
      std::string text =
          name == "mask" && constant
              ? "0x" + llvm::utohexstr(static_cast<uint32_t>(*constant),
                                       /*LowerCase=*/true)
              : terms.print(operand);
      texts.push_back(name.empty() ? text : name.str() + ": " + text);
    }
    return llvm::join(texts, ", ");
  }

  std::string describeBarrier(const Event &event) {
    std::string text = "barrier " + terms.print(event.operands[0]);
    Term threads = event.operands[1];
    return text + " of " +
           (threads.isFalse() ? "the block"
                              : terms.print(threads) + " threads");
  }

  void printEvent(const Event &event) {
    std::string text = lineOf(locationOf(*event.instruction));
    if (event.kind == Primitive::Access)
      text += describeAccess(event);
    else if (event.kind == Primitive::Barrier)
      text += describeBarrier(event);
    else if (event.kind == Primitive::Unknown)
      text +=
          "unmodelled: " + describeUnknown(*event.instruction).rtrim(',').str();
    else
      text += nameOf(event.kind).str() + "(" + describeOperands(event) + ")";
    if (Strings qualifiers = qualifiersOf(event); !qualifiers.empty())
      text += " [" + llvm::join(qualifiers, ", ") + "]";
    if (event.result && !event.instruction->use_empty())
      text += " -> " + terms.print(event.result);
    if (!event.guard.isTrue())
      text += " if " + terms.print(event.guard);
    add(text);
  }

  const SyncModel &model;
  TermPrinter terms;
  SmallVector<int, 4> openLoops;
  Strings lines;
};

} // namespace

Strings printModel(const SyncModel &model) {
  return ModelPrinter(model).print();
}

} // namespace kopt
