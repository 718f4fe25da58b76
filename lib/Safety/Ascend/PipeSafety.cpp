// The safety verdict on an Ascend kernel: each access stays within its tensor
// and its buffer, and keeps the rules on blocks of 32 bytes.
//
//   pipe.InitBuffer(buffer, 256);
//   DataCopy(buffer.Get<float>(), in, 128);   // writes 512 bytes
//
// Each rule is a condition on one access, which the solver must refute for all
// inputs, cores and iterations. One that it cannot refute is replayed. The host
// is not read, and it usually keeps sizes small and round, so a violation is a
// fault only if it does not come from the choice of the inputs.
#include "kernel-opt/Safety/VerifySafety.h"

#include "Model/Assumptions.h"
#include "Sync/Ascend/Proof/Prove.h"
#include "Sync/Ascend/Refusal.h"
#include "Sync/Ascend/Replay/Inputs.h"
#include "Sync/Ascend/Spelling.h"
#include "Sync/Inspection.h"
#include "Sync/LaunchVerifier.h"
#include "kernel-opt/Model/SourceInfo.h"
#include "llvm/IR/Instruction.h"
#include "llvm/Support/FormatVariadic.h"

namespace kopt {
namespace {

using namespace pipes;
using llvm::formatv;

/// One way in which an access can go wrong.
struct Violation {
  enum class Kind : uint8_t {
    LeavesBuffer,
    LeavesTensor,
    Start,
    Length,
    UnknownReach
  };
  Kind kind = Kind::LeavesBuffer;
  const Access *access = nullptr;
  /// When it may, by the access's larger footprint, and when it does.
  Term possible, certain;
  /// The first byte, the end and the limit; or a number of bytes and its unit.
  Terms shown;
};

/// From the vendor's pages on each architecture.
int64_t alignmentOf(Store store) {
  return store == Store::L0A || store == Store::L0B ? 512
         : store == Store::L0C                      ? 64
                                                    : bufferAlignment;
}

class PipeSafety {
public:
  PipeSafety(const Kernel &kernel, LiftedKernel &lifted)
      : kernel(kernel), lifted(lifted), model(lifted.model), pool(lifted.pool),
        budget(lifted.prover.budget), steps(lifted.program()), chooser(lifted) {
  }

  Verdict verify() {
    std::optional<Uncertainty> unknown;
    std::vector<Diagnostic> faults;
    if (std::optional<PotentialPipeFault> use = findUseWithoutBuffer(lifted))
      unknown = {use->reason, use->remedy,
                 locationOf(*use->first->instruction)};
    bool isOnChipProved = !unknown;
    for (const Access &access : lifted.accesses)
      for (const Violation &violation : violationsOf(access)) {
        if (!canHappen(access.event->guard & violation.possible &
                       lifted.signsOfInputsIn(violation.possible)))
          continue;
        isOnChipProved &= access.isGlobal();
        if (!unknown)
          unknown = describeDoubt(violation);
        if (std::optional<Diagnostic> fault = replay(violation)) {
          if (llvm::none_of(faults, [&](const Diagnostic &old) {
                return old.id == fault->id && old.location == fault->location;
              }))
            faults.push_back(std::move(*fault));
          break;
        }
      }
    if (!faults.empty())
      return {SyncReport::of(VerdictKind::Fault), std::move(faults)};
    listAssumptions();
    Verdict verdict = unknown ? toVerdict(kernel, *unknown)
                              : Verdict{SyncReport::of(VerdictKind::Proved)};
    verdict.report.isSharedProved = unknown && isOnChipProved;
    if (isOnChipProved)
      llvm::append_range(unknown ? verdict.report.sharedAssumptions
                                 : verdict.report.assumptions,
                         model.assumptions);
    return verdict;
  }

private:
  void listAssumptions() {
    for (Assumption each :
         {Assumption::AscendModel, Assumption::NoOverflow,
          Assumption::StackIsInBounds, Assumption::TensorsAreInitialized})
      relyOn(model, each);
    for (const Buffer &buffer : llvm::make_second_range(lifted.buffers))
      if (!buffer.bytes.constant())
        relyOn(model, Assumption::RuntimeBuffersFit);
    for (const Step &step : steps)
      if (isBetweenCores(step) && !isCrossCoreFlag(step.operation) &&
          (!step.is(PipeOp::SyncAll) || (step.other & InSoftware)))
        relyOn(model, Assumption::ScratchSuffices);
  }

  /// One hard question must leave some of the budget for the others.
  bool canHappen(Term condition) {
    constexpr int64_t share = 16;
    return !condition.isFalse() && budget.withPart(share, [&] {
      return lifted.prover.canHold(condition) != Solver::Answer::No;
    });
  }

  static Term wholeBlocks(Term bytes) {
    return floorDiv(bytes + (bufferAlignment - 1), bufferAlignment) *
           bufferAlignment;
  }

  SmallVector<Violation, 4> violationsOf(const Access &access) {
    using Kind = Violation::Kind;
    const Event &event = *access.event;
    const Event *description = access.description;
    int64_t rules =
        description ? description->operands[2].constant().value_or(0) : 0;
    Term start = access.isGlobal() ? event.offset
                                   : lifted.splitOffset(event.offset).second,
         lastRow = (access.rows - 1) * access.stride;
    auto touches = [&](Term bytes) {
      return ~less(access.rows, 1) & ~less(bytes, 1);
    };
    SmallVector<Violation, 4> found;
    auto addLimit = [&](Kind kind, Term first, Term limit, Term applies) {
      auto exceeds = [&](Term bytes) {
        return applies & touches(bytes) &
               (less(first, 0) | less(first + lastRow, 0) |
                less(limit, first + bytes) |
                less(limit, first + lastRow + bytes));
      };
      found.push_back({kind,
                       &access,
                       exceeds(access.bytes),
                       exceeds(access.certainBytes),
                       {first, first + lastRow + access.certainBytes, limit}});
    };
    auto addMultiple = [&](Kind kind, Term bytes, int64_t unit) {
      Term isOff = ~equal(floorMod(bytes, unit), 0);
      found.push_back({kind,
                       &access,
                       isOff & touches(access.bytes),
                       isOff & touches(access.bytes),
                       {bytes, pool.number(unit)}});
    };

    Term always = pool.number(1),
         isSized =
             description ? ~equal(description->operands[4], 0) : pool.number(0);
    if (!access.isGlobal()) {
      const Buffer &buffer = lifted.bufferOf(event);
      addLimit(Kind::LeavesBuffer, start,
               buffer.count > 0
                   ? wholeBlocks(buffer.bytes)
                   : pool.number(
                         lifted.options.arch
                             .capacityBytes[static_cast<size_t>(buffer.store)]),
               always);
      if (access.pipe != Pipe::S && !isMatmul(access.pipe) &&
          !(rules & MayBeUnaligned))
        addMultiple(Kind::Start, start, alignmentOf(buffer.store));
    } else if (event.object->bytes) {
      addLimit(Kind::LeavesBuffer, start, pool.number(*event.object->bytes),
               always);
    } else if (!isSized.isTrue()) {
      relyOn(model, Assumption::UnsizedTensorsHold);
    }
    if (description) {
      // On chip, a tensor's last block is its own.
      Term end = start + description->operands[3];
      addLimit(Kind::LeavesTensor, start,
               access.isGlobal() ? end : wholeBlocks(end), isSized);
    }
    if (rules & IsScratch)
      relyOn(model, Assumption::ScratchSuffices);
    // The hardware would take a negative count for a very large one.
    found.push_back({Kind::UnknownReach, &access,
                     rules & HasUnknownReach
                         ? always
                         : less(access.bytes, 0) | less(access.rows, 0),
                     pool.number(0)});
    if (rules & NeedsWholeBlocks)
      addMultiple(Kind::Length, access.bytes, bufferAlignment);
    return found;
  }

  /// The arguments and the values from memory in `condition`.
  Terms openValuesIn(Term condition) const {
    Terms found;
    forEachPart(condition, OnArgument | OnData, [&](Term part) {
      if (part.is(Term::Kind::Apply) &&
          (part->symbol->dependence & (OnArgument | OnData)) &&
          !model.slots.contains(part->symbol) &&
          !model.loopEndings.contains(part->symbol))
        found.push_back(part);
    });
    return found;
  }

  /// `all`, with the conditions of `access` on the counters and ids in it.
  static Term withBounds(Term all, const Access &access) {
    Terms variables = variablesOf(all);
    for (Term condition : conjunctsOf(access.event->guard))
      if (llvm::any_of(variables, [&](Term variable) {
            return mentions(condition, variable);
          }))
        all = all & condition;
    return all;
  }

  std::optional<Diagnostic> replay(const Violation &violation) {
    constexpr int64_t share = 8;
    if (violation.certain.isFalse())
      return std::nullopt;
    return budget.withPart(share, [&]() -> std::optional<Diagnostic> {
      const Access &access = *violation.access;
      Term guard = access.event->guard, goesWrong = guard & violation.certain;
      Terms open = openValuesIn(withBounds(violation.certain, access));
      Term isFine = guard & ~less(access.rows, 1) &
                    ~less(access.certainBytes, 1) & ~violation.certain;
      // Without `--cores`, their number is an input too.
      if (!lifted.blocks() &&
          withBounds(violation.certain, access).dependsOn(OnBlock | OnExtent))
        open.push_back(model.gridSize[0]);
      if (open.empty() || !canHappen(isFine))
        return show(violation, goesWrong);
      // With one input, it must show for small and large, round and ragged
      // values.
      // A replay of a large value would be too long, so the solver judges that.
      constexpr int64_t large = 1 << 20;
      if (open.size() == 1 &&
          !canHappen(goesWrong &
                     equal(open[0], std::min(large, open[0]->range.high))))
        return std::nullopt;
      std::optional<Diagnostic> first;
      for (int64_t value : {1, 2, 33, 64, 256}) {
        std::optional<Diagnostic> fault =
            open.size() == 1
                ? show(violation, goesWrong & equal(open[0], value))
                : std::nullopt;
        if (!fault)
          return std::nullopt;
        if (!first)
          first = std::move(fault);
      }
      return first;
    });
  }

  /// The fault, if a core shows it on inputs that satisfy `condition`.
  std::optional<Diagnostic> show(const Violation &violation, Term condition) {
    std::optional<InputChooser::Choice> choice =
        chooser.choose(condition, /*wish=*/2);
    for (unsigned core = 0; choice && core < lifted.coresPerBlock(); ++core)
      if (std::optional<Trace> trace =
              traceCore(lifted, steps, choice->inputs, choice->blocks[0], core,
                        {violation.access, violation.certain, violation.shown});
          trace && trace->watched)
        return describeFault(violation, *trace, choice->inputs);
    return std::nullopt;
  }

  Diagnostic describeFault(const Violation &violation, const Trace &trace,
                           const Inputs &inputs) const {
    using Kind = Violation::Kind;
    const Access &access = *violation.access;
    const Event &event = *access.event;
    ArrayRef<int64_t> values = *trace.watched;
    std::string name = lifted.nameOf(*event.object), detail;
    std::string subject = (access.writes() ? "write to " : "read of ") + name;
    Diagnostic fault{"misaligned-access",
                     Severity::Error,
                     "",
                     kernel.name,
                     locationOf(*event.instruction),
                     callersOf(*event.instruction)};
    if (violation.kind == Kind::Start) {
      fault.message = formatv("{0} does not start at a multiple of {1} bytes",
                              subject, values[1]);
      detail = formatv("starts at byte {0}", values[0]);
    } else if (violation.kind == Kind::Length) {
      fault.message =
          "'DataCopy' is given a length that is no multiple of 32 bytes";
      detail =
          formatv("copies {0} of {1} bytes; 'DataCopyPad' would copy them all",
                  values[0] - values[0] % values[1], values[0]);
    } else {
      fault.id = "out-of-bounds";
      bool isTensor = violation.kind == Kind::LeavesTensor;
      fault.message = subject + (isTensor ? " goes beyond its tensor"
                                          : " is out of bounds");
      detail = formatv(
          "{0} bytes {1} to {2}, and {3} {4}",
          access.writes() ? "writes" : "reads", values[0], values[1] - 1,
          isTensor ? "the tensor ends before byte" : "the size is", values[2]);
    }
    fault.related.push_back({formatv("{0} in block {1} {2}", spell(access.pipe),
                                     trace.block, detail),
                             fault.location});
    if (!access.isGlobal() && violation.kind == Kind::LeavesBuffer)
      fault.related.push_back(
          {"the buffer is allocated here",
           locationOf(*lifted.bufferOf(event).event->instruction)});
    fault.related.push_back({chooser.describe(inputs), fault.location});
    return fault;
  }

  Uncertainty describeDoubt(const Violation &violation) const {
    using Kind = Violation::Kind;
    const Event &event = *violation.access->event;
    std::string name = lifted.nameOf(*event.object);
    if (violation.kind == Kind::UnknownReach && violation.possible.isTrue())
      return {"how far this function reaches into " + name + " is not modelled",
              "", locationOf(*event.instruction)};
    std::string what = violation.kind == Kind::UnknownReach
                           ? "an access to " + name + " has no negative length"
                       : violation.kind == Kind::Start
                           ? "an access to " + name + " is aligned"
                       : violation.kind == Kind::Length
                           ? "a copy's length is a multiple of 32 bytes"
                       : violation.kind == Kind::LeavesTensor
                           ? "an access to " + name + " stays within its tensor"
                           : "an access stays within " + name;
    Term bounded = withBounds(violation.possible, *violation.access);
    if (openValuesIn(bounded).empty())
      return {"it could not be shown that " + what, "",
              locationOf(*event.instruction)};
    bool isFromMemory = llvm::any_of(openValuesIn(bounded), [](Term value) {
      return (value->symbol->dependence & OnData) || !value->operands.empty();
    });
    return {"whether " + what + " depends on " +
                (isFromMemory ? "values in memory" : "the arguments"),
            isFromMemory
                ? ""
                : "--assume with facts about " + quoteInputsOf(model, bounded) +
                      " would settle it",
            locationOf(*event.instruction)};
  }

  const Kernel &kernel;
  LiftedKernel &lifted;
  SyncModel &model;
  TermPool &pool;
  Budget &budget;
  const std::vector<Step> steps;
  InputChooser chooser;
};

} // namespace

static Verdict verifyLiftedAccesses(const NormalKernel &kernel,
                                    const PipeOptions &options) {
  Budget budget(options.budgetSteps);
  EngineMeter meter(options.inspection, "tensor bounds", budget);
  std::unique_ptr<LiftedKernel> lifted =
      LiftedKernel::create(kernel, options, budget);
  if (std::optional<Verdict> refusal =
          refuseUnlessModelled(kernel.kernel, lifted.get(), budget))
    return *refusal;
  return PipeSafety(kernel.kernel, *lifted).verify();
}

Verdict verifyPipeSafety(const NormalKernel &kernel,
                         const PipeOptions &options) {
  return asSafetyVerdict(verifyLiftedAccesses(kernel, options));
}

} // namespace kopt
