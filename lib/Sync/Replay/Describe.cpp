#include "Sync/Replay/Describe.h"

#include "Semantics/PrimitiveKinds.h"
#include "Semantics/TensorMemory.h"
#include "Sync/Prover/BarrierOrder.h"
#include "kernel-opt/Model/SourceInfo.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/GlobalVariable.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FormatVariadic.h"

namespace kopt {

using Kind = Hazard::Kind;

static std::string idsOf(const Dim3 &ids) {
  return "(" + std::to_string(ids[0]) + "," + std::to_string(ids[1]) + "," +
         std::to_string(ids[2]) + ")";
}

/// Whether it is a load, a store, an atomic or a copy, and so no barrier.
static bool isAccess(const Participant &party) {
  std::optional<Primitive> primitive = primitiveOf(*party.site);
  return !hasEffects(primitive) || primitive == Primitive::Access;
}

/// Whether it is an instruction that a warp or a warpgroup must run together.
static bool needsGroup(const Participant &party) {
  std::optional<Primitive> primitive =
      party.site ? primitiveOf(*party.site) : std::nullopt;
  return primitive == Primitive::SetRegisters ||
         (primitive == Primitive::Ballot &&
          (party.flags & (NeedsWholeWarp | NeedsWarpgroup | NeedsWholeBlock |
                          IsWarpUniform)));
}

static std::string nounOf(const Participant &party) {
  std::optional<Primitive> primitive = primitiveOf(*party.site);
  if (primitive && isMbarrierOperation(*primitive))
    return primitive == Primitive::MbarrierInit ? "mbarrier initialisation"
                                                : "mbarrier use";
  std::string noun = !(party.flags & Writes)  ? "read"
                     : party.flags & IsAtomic ? "atomic update"
                                              : "write";
  return party.flags & InAnyQueue ? "asynchronous " + noun : noun;
}

/// For the nouns above, where "mbarrier" is spoken "em-barrier".
static std::string withArticle(const std::string &noun) {
  return (StringRef("am").contains(noun[0]) ? "an " : "a ") + noun;
}

static std::string verbOf(const Participant &party) {
  if (usesTensorMemory(party.flags) && (party.flags & Writes))
    return "starts to write";
  if (party.flags & InAnyQueue)
    return party.flags & Writes ? "starts a copy into" : "starts to read";
  return !(party.flags & Writes)  ? "reads"
         : party.flags & IsAtomic ? "atomically updates"
                                  : "writes";
}

namespace {

class Describer {
public:
  Describer(const Witness &witness, const SyncModel &model,
            const Wording &wording)
      : witness(witness), hazard(witness.hazard), scenario(witness.scenario),
        model(model), wording(wording) {}

  Diagnostic describe() {
    finding.severity = Severity::Error;
    switch (hazard.kind) {
    case Kind::Race:
    case Kind::AsyncRace:
    case Kind::ProxyFence:
      describeRace();
      break;
    case Kind::Accumulator:
    case Kind::UnfencedAccumulator:
    case Kind::Abandoned:
      describeUnfinished();
      break;
    case Kind::TensorColumns:
      describeAllocation();
      break;
    case Kind::ClusterExit:
      describeExit();
      break;
    case Kind::Divergence:
    case Kind::Mask:
    case Kind::Deadlock:
      if (needsGroup(hazard.first))
        describeGroup(hazard.first, hazard.second);
      else if (needsGroup(hazard.second) && hazard.kind != Kind::Deadlock)
        describeGroup(hazard.second, hazard.first);
      else
        describeWait();
      break;
    case Kind::SameValue:
    case Kind::LoosePhase:
      llvm_unreachable("a hazard that is no fault has no witness");
    }
    if (!witness.isCertain())
      makePossible();
    return finding;
  }

private:
  const Dim3 &blockOf(const Participant &party) const {
    return scenario.blockIdOf(party.thread);
  }
  bool isOneBlock() const {
    return blockOf(hazard.first) == blockOf(hazard.second);
  }

  /// With `isSecond`, it is worded to follow a note about the other thread.
  std::string threadOf(const Participant &party, bool isSecond = false) const {
    if (isSecond && hazard.first.thread == hazard.second.thread)
      return "the same thread";
    std::string text = "thread " + idsOf(scenario.threadIdOf(party.thread));
    if (isOneBlock() && isSecond)
      return text + " of the same block";
    return isOneBlock() && blockOf(party) == Dim3(0, 0, 0)
               ? text
               : text + " of block " + idsOf(blockOf(party));
  }

  void note(const Participant &party, const std::string &message) {
    Location location = party.site ? locationOf(*party.site) : finding.location;
    finding.related.push_back({message, location});
    if (party.site)
      for (const Note &call : callersOf(*party.site))
        if (!llvm::is_contained(finding.related, call))
          finding.related.push_back(call);
  }

  void makePossible() {
    finding.id = "possible-race";
    finding.severity = Severity::Warning;
    if (witness.needsArguments)
      finding.message += ", " + launch();
    if (witness.needsContents)
      finding.message += ", for some contents of memory";
  }

  void noteLaunch() { finding.related.push_back({launch(), finding.location}); }

  std::string launch() const {
    Strings values;
    for (auto [input, value] : llvm::zip(model.inputs, scenario.inputs))
      if (!input.term.constant() && isUsed(input.term))
        values.push_back(input.name + " = " + std::to_string(value));
    return "with block " + scenario.block.str() + ", grid " +
           scenario.grid.str() +
           (values.empty() ? "" : ", " + llvm::join(values, ", "));
  }

  /// Whether an argument bears on a loop, on a barrier or on the two accesses.
  bool isUsed(Term input) const {
    Terms roots;
    for (const LoopModel &loop : model.loops)
      roots.push_back(loop.continues);
    for (const Event &event : model.events)
      if (event.instruction == hazard.first.site ||
          event.instruction == hazard.second.site || !event.object)
        roots.append({event.guard, event.offset ? event.offset : event.guard});
    return llvm::is_contained(variablesOf(roots, OnArgument), input);
  }

  /// "tile[3][5]" where the type allows, and else the array's name.
  std::string element() const {
    std::string text = witness.objectName;
    if (text == tensorMemoryName)
      return text;
    const auto *global =
        llvm::dyn_cast_or_null<llvm::GlobalVariable>(witness.object);
    int64_t offset = witness.offsetBytes;
    // A pointer has no element type, so the access's size stands in for one.
    constexpr int64_t widestElementBytes = 16;
    if (!global && hazard.bytes > 0 && hazard.bytes <= widestElementBytes &&
        offset % hazard.bytes == 0)
      return "'" + text + "[" + std::to_string(offset / hazard.bytes) + "]'";
    for (llvm::Type *type = global ? global->getValueType() : nullptr;
         type && type->isArrayTy();) {
      type = type->getArrayElementType();
      int64_t size =
          std::max<int64_t>(global->getDataLayout().getTypeAllocSize(type), 1);
      text += "[" + std::to_string(offset / size) + "]";
      offset %= size;
    }
    return "'" + text + "'";
  }

  std::string bytes() const {
    if (witness.objectName == tensorMemoryName) {
      int64_t column = witness.offsetBytes % tensorColumns,
              lane = witness.offsetBytes / tensorColumns * lanesPerTensorRow;
      return llvm::formatv("columns {0}-{1} of lanes {2}-{3}", column,
                           column + hazard.bytes - 1, lane,
                           lane + lanesPerTensorRow - 1);
    }
    return std::string(witness.isShared ? "shared" : "global") + " bytes " +
           std::to_string(witness.offsetBytes) + "-" +
           std::to_string(witness.offsetBytes + hazard.bytes - 1) + " of '" +
           witness.objectName + "'";
  }

  /// Says how often the thread has run the access, unless this is the first
  /// time. The interpreter puts that count in the tag.
  static std::string visitOf(const Participant &party) {
    return party.tag > 1 && isAccess(party)
               ? ", on its pass " + std::to_string(party.tag) + " here"
               : "";
  }

  /// Whether `a` would come first, were one thread to run both.
  bool isEarlier(const Participant &a, const Participant &b) const {
    auto eventOf = [&](const Participant &party) {
      return llvm::find_if(model.events, [&](const Event &event) {
        return event.instruction == party.site;
      });
    };
    auto x = eventOf(a), y = eventOf(b);
    if (x == y || x == model.events.end() || y == model.events.end())
      return false;
    // Within one loop, the access that has run less often is from an earlier
    // iteration. In different loops the counts say nothing.
    if (a.tag != b.tag && x->loop == y->loop)
      return a.tag < b.tag;
    // With a barrier between them in a loop's body, the one that is later in
    // the text races with the other's next iteration, and so comes first.
    bool hasBarrierBetween =
        x->loop >= 0 && y->loop >= 0 &&
        model.loopsAround(*x)[0] == model.loopsAround(*y)[0] &&
        std::any_of(std::min(x, y), std::max(x, y), isWholeBarrier);
    return (x < y) != hasBarrierBetween;
  }

  void describeRace() {
    Participant main = hazard.second, other = hazard.first;
    bool isAsync = hazard.kind == Kind::AsyncRace;
    // The headline is at the access that should have waited.
    bool isStale = main.flags & IsNonCoherent;
    if (hazard.kind == Kind::Race && !witness.lacksFence && !isStale &&
        isEarlier(main, other))
      std::swap(main, other);
    bool isFence = witness.lacksFence || hazard.kind == Kind::ProxyFence;
    finding.id = isFence            ? "missing-fence"
                 : isAsync          ? "async-race"
                 : witness.isShared ? "shared-race"
                                    : "global-race";
    finding.location = locationOf(*main.site);
    finding.message = nounOf(main) + " of " + element() +
                      (isFence ? " is not fenced from " : " races with ") +
                      withArticle(nounOf(other)) +
                      (main.thread == other.thread ? " by the same thread"
                       : isOneBlock()              ? " by another thread"
                                                   : " by another block");
    std::string gap =
        hazard.kind == Kind::ProxyFence
            ? "and no proxy fence follows that write"
        : isStale ? "which a non-coherent read such as '__ldg' may not see"
        : witness.lacksFence ? "and the flag between the accesses lacks a fence"
        : other.flags & InAnyQueue ? "and that may still be in flight"
        : isOneBlock()             ? "with no barrier between the accesses"
                                   : "and nothing orders the two blocks";
    note(main,
         threadOf(main) + " " + verbOf(main) + " " + bytes() + visitOf(main));
    note(other, threadOf(other, /*isSecond=*/true) + " " + verbOf(other) +
                    " those bytes" + visitOf(other) + ", " + gap);
    noteLaunch();
    suggest(main, other);
  }

  /// The statement that leads to `main`, in the innermost function that leads
  /// to both accesses. A barrier belongs there, and not inside a helper.
  static Location statementOf(const Participant &main,
                              const Participant &other) {
    std::vector<Note> own = callersOf(*main.site),
                      theirs = callersOf(*other.site);
    while (!own.empty() && !theirs.empty() && own.back() == theirs.back()) {
      own.pop_back();
      theirs.pop_back();
    }
    return own.empty() ? locationOf(*main.site) : own.back().location;
  }

  void suggest(const Participant &main, const Participant &other) {
    auto advise = [&](const Participant &party, const std::string &text) {
      finding.related.push_back({text, locationOf(*party.site)});
    };
    if (hazard.kind == Kind::ProxyFence)
      advise(other, "insert 'fence.proxy.async' after this write");
    else if (main.flags & IsNonCoherent)
      advise(main, "use an ordinary load for data that the kernel writes");
    else if (witness.lacksFence)
      advise(other, "put a device-wide fence between this access and the flag, "
                    "and another after the flag is read");
    else if (other.flags & InAnyQueue)
      advise(main, "wait for that operation before this statement");
    else if (main.tag == other.tag &&
             locationOf(*main.site) == locationOf(*other.site))
      advise(main, "give each thread its own element, or use an atomic");
    else if (!isOneBlock() && !witness.isShared)
      advise(main, "write to a separate array, or split the kernel in two");
    else if (!isOneBlock())
      advise(main, "synchronise the cluster before this statement");
    else if (isReachedByAll(main))
      finding.related.push_back(
          {"insert " + std::string(barrierName().starts_with("'") ? "" : "a ") +
               barrierName() + " before this statement",
           statementOf(main, other)});
    else
      advise(main, "a " + barrierName() +
                       " that every thread reaches must come between the two");
  }

  std::string barrierName() const {
    if (StringRef(finding.location.file).ends_with(".py"))
      return "block barrier";
    return wording.isMLIR ? "'gpu.barrier'" : "'__syncthreads()'";
  }

  /// Whether a barrier directly before the access would not diverge.
  bool isReachedByAll(const Participant &party) const {
    return llvm::none_of(model.events, [&](const Event &event) {
      return event.instruction == party.site && event.guard.dependsOn(OnThread);
    });
  }

  /// A wgmma or a bulk copy that the thread has not waited for or fenced.
  void describeUnfinished() {
    const Participant &first = hazard.first;
    finding.id = hazard.kind == Kind::UnfencedAccumulator ? "missing-fence"
                                                          : "async-race";
    finding.location = locationOf(*first.site);
    if (hazard.kind == Kind::Accumulator) {
      finding.message =
          "an accumulator is used while its wgmma may be in flight";
      note(first, threadOf(first) + " uses it here");
      note(hazard.second, "no 'wgmma.wait_group' covers this wgmma yet");
    } else if (hazard.kind == Kind::UnfencedAccumulator) {
      finding.message = "this wgmma's accumulators are not fenced";
      note(first,
           threadOf(first) + " has run no 'wgmma.fence' since it set them");
    } else if (first.flags & Writes) {
      finding.message =
          "this copy may still write shared memory when the block exits";
      note(first, threadOf(first) + " starts it, and no thread of the block "
                                    "waits for its mbarrier's phase");
    } else {
      finding.message =
          "this copy may still read shared memory when the block exits";
      note(first,
           threadOf(first) +
               " returns with no 'cp.async.bulk.wait_group' that covers it");
    }
    noteLaunch();
  }

  void describeAllocation() {
    finding.id = isAccess(hazard.first) ? "async-race" : "barrier-deadlock";
    finding.location = locationOf(*hazard.first.site);
    finding.message = "in tensor memory, " + hazard.detail;
    note(hazard.first, threadOf(hazard.first) + " runs it");
    noteLaunch();
  }

  void describeExit() {
    finding.id = "cluster-exit";
    finding.location = locationOf(*hazard.first.site);
    finding.message =
        "access to " + element() + " of a block that " + hazard.detail;
    note(hazard.first, threadOf(hazard.first) + " " + verbOf(hazard.first) +
                           " " + bytes() + " in block " +
                           idsOf(blockOf(hazard.second)));
    noteLaunch();
    finding.related.push_back(
        {StringRef(hazard.detail).ends_with("started")
             ? "synchronise the cluster before the first access to another "
               "block"
             : "synchronise the cluster before the kernel returns",
         finding.location});
  }

  /// An instruction that `absent`, or a thread that the block lacks, does not
  /// run with `present`; or a `setmaxnreg` that is wrong in another way.
  void describeGroup(const Participant &present, const Participant &absent) {
    bool setsRegisters = primitiveOf(*present.site) == Primitive::SetRegisters,
         isWarp = !setsRegisters &&
                  !(present.flags & (NeedsWarpgroup | NeedsWholeBlock));
    finding.location = locationOf(*present.site);
    note(present, threadOf(present) + " runs it");
    if (hazard.kind == Kind::Deadlock) {
      finding.id = "barrier-deadlock";
      finding.message = "this 'setmaxnreg' " + hazard.detail;
    } else if (setsRegisters && !hazard.detail.empty()) {
      finding.id = "barrier-divergence";
      finding.message = hazard.detail;
      note(absent, threadOf(absent, /*isSecond=*/true) + " may still be here");
    } else {
      finding.id = isWarp ? "warp-mask" : "barrier-divergence";
      finding.message =
          isWarp ? "this instruction needs all 32 lanes of its warp"
          : present.flags & NeedsWholeBlock
              ? "this operation needs every thread of its block"
              : "this instruction needs all four warps of its warpgroup";
      note(absent, absent.thread == present.thread
                       ? "the block is too small for that"
                       : threadOf(absent, /*isSecond=*/true) +
                             (absent.site ? " is here instead"
                                          : " returns without running it"));
    }
    noteLaunch();
  }

  /// A barrier or a warp operation that not all of its threads complete.
  void describeWait() {
    const Participant &first = hazard.first, &second = hazard.second;
    finding.location = locationOf(*first.site);
    if (hazard.kind == Kind::Mask) {
      finding.id = "warp-mask";
      finding.message = "the mask of this warp operation " + hazard.detail;
    } else if (hazard.kind == Kind::Deadlock) {
      finding.id = "barrier-deadlock";
      finding.message = (isAccess(first) ? "this loop never ends: "
                                         : "this barrier never completes: ") +
                        hazard.detail;
    } else {
      finding.id = "barrier-divergence";
      finding.message = second.site ? "threads wait at different barriers"
                                    : "not every thread reaches this barrier";
    }
    note(first, threadOf(first) +
                    (hazard.kind == Kind::Mask ? " runs it" : " waits here"));
    if (second.site && isAccess(second))
      note(second, "the undefined value reaches this store");
    else if (second.site)
      note(second,
           threadOf(second, /*isSecond=*/true) +
               (primitiveOf(*second.site) == Primitive::MbarrierArrive ||
                        primitiveOf(*second.site) ==
                            Primitive::MbarrierCompleteTx
                    ? " arrives here"
                    : " waits here"));
    else if (second.thread != first.thread)
      note(second,
           threadOf(second, /*isSecond=*/true) + " has already returned");
    noteLaunch();
  }

  const Witness &witness;
  const Hazard &hazard;
  const Scenario &scenario;
  const SyncModel &model;
  const Wording &wording;
  Diagnostic finding;
};

} // namespace

Diagnostic describe(const Witness &witness, const SyncModel &model,
                    const Wording &wording) {
  return Describer(witness, model, wording).describe();
}

} // namespace kopt
