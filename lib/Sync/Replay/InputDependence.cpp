#include "Sync/Replay/InputDependence.h"

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Instructions.h"

namespace kopt {

bool isSamePlace(const llvm::Instruction *a, const llvm::Instruction *b) {
  if (a == b || !a || !b)
    return a == b;
  const llvm::DebugLoc &x = a->getDebugLoc(), &y = b->getDebugLoc();
  return x && y && a->getOpcode() == b->getOpcode() &&
         x.getLine() == y.getLine() && x.getCol() == y.getCol() &&
         x->getScope()->getSubprogram() == y->getScope()->getSubprogram();
}

bool mayDataAffectRace(const SyncModel &model, const PotentialFault &race) {
  return llvm::any_of(model.events, [&](const Event &event) {
    bool matters = event.kind != Primitive::Access || event.has(IsAtomic) ||
                   isSamePlace(event.instruction, race.first->instruction) ||
                   isSamePlace(event.instruction, race.second->instruction);
    return matters &&
           (event.guard.dependsOn(OnData) || event.kind == Primitive::Unknown ||
            (!event.operands.empty() && event.operands[0].dependsOn(OnData)));
  });
}

/// Whether the write's guard looks for the one thread that owns its place, as
/// `start[t] <= b && b < start[t + 1]` and `id[t] == b` do before `sum[b] +=
/// x`.
static bool seeksOwner(const Event &write) {
  Terms places = variablesOf(write.offset, OnVariables | OnArgument);
  llvm::DenseSet<Term> bounds;
  for (Term test : conjunctsOf(write.guard)) {
    Terms loads;
    forEachPart(test, OnData, [&](Term part) {
      if (part.is(Term::Kind::Apply) && part.dependsOn(OnVariables) &&
          part->operands.size() == 1)
        loads.push_back(part);
    });
    if (loads.size() != 1)
      continue;
    if (test.is(Term::Kind::Zero) && llvm::any_of(places, [&](Term place) {
          return Linear(test->operands[0]).coefficientOf(place) != 0;
        }))
      return true;
    if (llvm::any_of(bounds, [&](Term other) {
          return other != loads[0] && other->symbol == loads[0]->symbol;
        }))
      return true;
    bounds.insert(loads[0]);
  }
  return false;
}

/// Whether the race is between two updates of one place, as `*total += 1` is.
/// Nobody means that to run in one thread only, whatever test is around it.
static bool updatesOnePlace(const SyncModel &model,
                            const PotentialFault &fault) {
  if (fault.kind != PotentialFault::Kind::Race ||
      fault.first->offset != fault.second->offset ||
      fault.first->offset.dependsOn(OnData | OnCounter))
    return false;
  const Event &write = fault.second->has(Writes) ? *fault.second : *fault.first;
  return !write.has(IsAtomic) && !seeksOwner(write) &&
         llvm::any_of(model.events, [&](const Event &read) {
           return read.object == write.object && read.offset == write.offset &&
                  read.result && read.result.dependsOn(OnData) &&
                  read.position < write.position &&
                  (mentions(write.value(), read.result) ||
                   (mentions(write.guard, read.result) &&
                    write.value().dependsOn(OnThread)));
         });
}

bool mayDependOnContents(const SyncModel &model, const PotentialFault &fault,
                         const Hazard &hazard) {
  bool inAddress = false, inGuard = false;
  for (const Event &event : model.events)
    if (event.instruction == hazard.first.site ||
        event.instruction == hazard.second.site) {
      inAddress |= event.object && event.offset.dependsOn(OnData);
      inGuard |= event.guard.dependsOn(OnData);
    }
  // In a sort, `if (tile[i] > tile[j])` guards the swap of the two. Such a
  // guard comes out both ways for any real input, so it is no excuse.
  bool isUpdate = fault.kind != PotentialFault::Kind::Divergence &&
                  fault.kind != PotentialFault::Kind::Mask &&
                  hazard.address < HappensBeforeMachine::firstGlobal &&
                  hazard.first.site != hazard.second.site;
  return inAddress || (inGuard && !isUpdate && !updatesOnePlace(model, fault));
}

/// Whether `term` contains a plain load whose value may differ between threads
/// or iterations.
static bool isLoaded(const SyncModel &model, Term term, bool alsoFromShared) {
  // A replay knows the real contents of a shared variable that gets no input.
  llvm::DenseSet<const MemoryObject *> holdsInput;
  for (const Event &event : model.events)
    if (alsoFromShared && event.object && event.has(Writes) &&
        (event.value().dependsOn(OnData) || event.guard.dependsOn(OnData) ||
         event.offset.dependsOn(OnData) || event.has(InAnyQueue)))
      holdsInput.insert(event.object);
  llvm::DenseSet<const Symbol *> loaded;
  for (const Event &event : model.events)
    if (event.object && event.result && !event.has(IsAtomic) &&
        (holdsInput.contains(event.object) ||
         event.object->space != Space::Shared))
      loaded.insert(event.result->symbol);
  bool found = false;
  forEachPart(term, OnData, [&](Term part) {
    found |= part->symbol && part.dependsOn(OnVariables) &&
             loaded.contains(part->symbol);
  });
  return found;
}

/// Whether both addresses of a race contain a loaded index of a wide range. One
/// of a narrow range, such as a histogram's bin, collides for any real input.
static bool isScatter(const SyncModel &model, const PotentialFault &fault) {
  constexpr int64_t fewPlaces = 4096;
  return !fault.differences.empty() &&
         llvm::count_if(
             Linear(fault.differences[0]).parts, [&](const auto &part) {
               Interval range = part.first->range;
               return isLoaded(model, part.first, /*alsoFromShared=*/true) &&
                      !(range.isFinite() && range.high - fewPlaces < range.low);
             }) > 1;
}

/// Whether a race in global memory happens only for some of the kernel's input.
static bool isGuardedByInput(const SyncModel &model,
                             const PotentialFault &fault) {
  return fault.kind == PotentialFault::Kind::Race &&
         fault.first->object->space != Space::Shared &&
         llvm::any_of(
             std::array{fault.first, fault.second}, [&](const Event *event) {
               return isLoaded(model, event->guard, /*alsoFromShared=*/false);
             });
}

bool needsRealInput(const SyncModel &model, const PotentialFault &fault) {
  // In shared memory, two statements that scatter into one array usually lack a
  // barrier between them, whatever the indices are.
  return (isGuardedByInput(model, fault) && !updatesOnePlace(model, fault)) ||
         (isScatter(model, fault) &&
          (fault.first->object->space != Space::Shared ||
           fault.first->instruction == fault.second->instruction));
}

} // namespace kopt
