#include "Program.h"

#include "kernel-opt/Model/SourceInfo.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/Instruction.h"
#include "llvm/Support/FormatVariadic.h"

namespace kopt {

std::string PipeAction::spell(StringRef scope) const {
  if (operation == PipeOp::SyncAll)
    return (scope + (other ? "SyncAll<false>()" : "SyncAll()")).str();
  if (operation == PipeOp::CrossSet)
    return llvm::formatv("{0}CrossCoreSetFlag<{1}, PIPE_{2}>({3})", scope,
                         other, kopt::spell(pipe), id);
  if (operation == PipeOp::Barrier)
    return llvm::formatv("{0}PipeBarrier<PIPE_{1}>()", scope,
                         kopt::spell(pipe));
  return llvm::formatv("{0}{1}Flag<{0}HardEvent::{2}_{3}>(EVENT_ID{4})", scope,
                       operation == PipeOp::Set ? "Set" : "Wait",
                       kopt::spell(pipe), kopt::spell(Pipe(other)), id);
}

namespace pipes {

Expected<std::unique_ptr<Lifted>> Lifted::create(const NormalKernel &kernel,
                                                 const PipeOptions &options,
                                                 Budget &budget) {
  auto mix = static_cast<CoreMix>(
      kernel.function->getFnAttributeAsParsedInteger(coreMixAttribute));
  Launch launch;
  launch.block = toExprs(Dim3(std::max(static_cast<int>(mix), 1), 1, 1));
  launch.grid = toExprs(Dim3(options.cores.value_or(1), 1, 1));
  if (!options.cores)
    launch.grid[0] = Expr();
  // A kernel that never asks for its index may still wait for other cores.
  Expected<std::unique_ptr<SyncModel>> model = liftKernel(
      *kernel.function, kernel.kernel, launch, options.assumptions, budget);
  if (!model)
    return model.takeError();
  return std::make_unique<Lifted>(std::move(*model), options, mix, budget);
}

Lifted::Lifted(std::unique_ptr<SyncModel> lifted, const PipeOptions &options,
               CoreMix mix, Budget &budget)
    : owned(std::move(lifted)), model(*owned), pool(model.pool),
      options(options), mix(mix), prover(model, budget, /*isLockstep=*/false),
      earlier(prover.addView(prover.self, Prover::NewCounters)),
      elsewhere(prover.stranger),
      rowOf{pool.variable({"row", {0, INT32_MAX}, OnProbe}),
            pool.variable({"row'", {0, INT32_MAX}, OnProbe})} {
  for (const Event &event : model.events) {
    if (event.guard.isFalse())
      continue;
    if (event.kind == Primitive::PipeBuffer)
      addBuffer(event);
    else if (event.kind == Primitive::PipeAccess ||
             event.kind == Primitive::Access)
      addAccess(event);
    else if (event.kind == Primitive::PipeSync)
      addSync(event);
    else if (event.kind == Primitive::Site)
      steps.push_back({&event});
    else
      refuse(event,
             describeUnknown(*event.instruction).str() + " is not modelled");
  }
  findFreeValues();
}

void Lifted::findFreeValues() {
  llvm::DenseSet<const MemoryObject *> filled;
  for (const Access &access : accesses)
    if (access.pipe == Pipe::S && access.writes())
      filled.insert(access.event->object);
  for (const Access &access : accesses)
    if (Term value = access.event->result;
        value && !filled.contains(access.event->object))
      freeValues.insert(value->symbol);
}

void Lifted::refuse(const Event &event, const std::string &reason) {
  obstacles.push_back({"", &event, nullptr, {}, reason});
}

void Lifted::addBuffer(const Event &event) {
  std::optional<int64_t> store = event.operands[0].constant(),
                         count = event.operands[1].constant();
  if (!store || *store < 0 || *store >= storeCount || !count || *count < 0 ||
      *count > 64 || (event.loop >= 0 && *count > 0))
    return refuse(event, "a buffer's memory or count is known only at run "
                         "time, or it is allocated in a loop");
  Buffer buffer{static_cast<Store>(*store), *count, event.operands[2], &event};
  for (const Buffer &other : llvm::make_second_range(buffers))
    if (other.store == buffer.store && (other.count == 0) != (*count == 0))
      refuse(event, "tensors at fixed addresses may overlap the buffers that "
                    "'InitBuffer' allocates");
  auto [entry, isNew] = buffers.insert({event.object, buffer});
  if (Term &bytes = entry->second.bytes; !isNew)
    bytes = select(less(bytes, buffer.bytes), buffer.bytes, bytes);
}

void Lifted::addAccess(const Event &event) {
  const MemoryObject &object = *event.object;
  if (object.space == Space::Local && event.kind == Primitive::PipeAccess)
    return refuse(event, "a pipe's work on the stack is not modelled");
  if (object.space == Space::Constant || object.space == Space::Local)
    return;
  Term one = pool.number(1);
  Access access{&event, Pipe::S, event.bytes(), one, one, event.bytes()};
  if (event.kind == Primitive::PipeAccess) {
    ArrayRef<Term> in = event.operands;
    int64_t pipe = in[0].constant().value_or(-1);
    if (pipe < 0 || pipe >= pipeCount || Pipe(pipe) == Pipe::All)
      return refuse(event, "the pipe of this operation is not known");
    access = {&event, Pipe(pipe), in[2], in[3], in[4], in[5]};
    // Rows that follow each other with no gap are one.
    if (access.stride == access.bytes && access.sure == access.bytes)
      access.sure = access.bytes =
          access.bytes * std::exchange(access.rows, one);
  }
  if (!object.base ||
      (object.space == Space::Shared && !buffers.contains(&object)))
    return refuse(event, "which buffer this tensor is in could not be told");
  bool continues =
      !steps.empty() && !steps.back().accesses.empty() &&
      steps.back().event->loop == event.loop &&
      steps.back().accesses.back()->pipe == access.pipe &&
      ((event.has(sameInstruction) && event.kind == Primitive::PipeAccess) ||
       steps.back().event->instruction == event.instruction) &&
      // Another run of an unrolled instruction is another step.
      llvm::none_of(steps.back().accesses, [&](const Access *old) {
        return old->event->instruction == event.instruction &&
               old->event->object == event.object &&
               !(old->event->guard & event.guard).isFalse();
      });
  if (!continues)
    steps.push_back({&event});
  steps.back().accesses.push_back(&accesses.emplace_back(access));
}

void Lifted::addSync(const Event &event) {
  ArrayRef<Term> in = event.operands;
  if (!in[0].constant() ||
      !Interval{0, int(PipeOp::Finish)}.contains(in[0]->range) ||
      !in[1].constant() || !Interval{0, pipeCount - 1}.contains(in[1]->range) ||
      !in[2].constant() || !Interval{0, UINT8_MAX}.contains(in[2]->range))
    return refuse(event, "the pipes of this operation are not known");
  Step step{&event,
            {},
            static_cast<PipeOp>(in[0]->value),
            static_cast<Pipe>(in[1]->value),
            static_cast<unsigned>(in[2]->value),
            in[3],
            in[4]};
  if (step.isQueueStep()) {
    if (!buffers.contains(event.object) || buffers[event.object].count == 0)
      return refuse(event, "which queue this is could not be told");
    bool handsOver = step.is(PipeOp::Enqueue) || step.is(PipeOp::Free);
    if (handsOver && !mentions(in[4], event.object->base))
      return refuse(event, "this tensor may not be one of the queue's own");
    step.x = handsOver ? splitOffset(event.offset).first : pool.number(0);
    step.y = pool.number(0);
    usesQueues = true;
  }
  if (step.is(PipeOp::WaitTask) || step.is(PipeOp::StartTask)) {
    if (!options.arch.hasSuperKernels)
      return;
    (step.is(PipeOp::WaitTask) ? waitsForTask : startsTask) = true;
  }
  steps.push_back(step);
}

std::vector<Step> Lifted::program(const PipePlan &plan,
                                  const std::set<Location> &dropped) const {
  std::vector<Step> result;
  for (const Step &step : steps) {
    if (step.event->kind != Primitive::Site) {
      if (dropped.empty() || !step.accesses.empty() ||
          step.operation > PipeOp::DataBarrier ||
          !dropped.contains(locationOf(*step.event->instruction)))
        result.push_back(step);
    } else if (auto site = plan.find(step.event->operands[0]->value);
               site != plan.end()) {
      for (const PipeAction &action : site->second)
        result.push_back({step.event,
                          {},
                          action.operation,
                          action.pipe,
                          action.other,
                          pool.number(action.id),
                          pool.number(0)});
    }
  }
  return result;
}

std::string Lifted::nameOf(const MemoryObject &object) const {
  auto buffer = buffers.find(&object);
  if (buffer == buffers.end())
    return "'" + object.name + "'";
  StringRef store = spell(buffer->second.store);
  if (buffer->second.count == 0)
    return store.str();
  return llvm::formatv("the {0} buffer of line {1}", store,
                       locationOf(*buffer->second.event->instruction).line);
}

bool Lifted::isTiling(const MemoryObject &object) {
  return !object.isWritten &&
         StringRef(object.name).contains_insensitive("tiling");
}

std::pair<Term, Term> Lifted::splitOffset(Term offset) const {
  if (offset.is(Term::Kind::Select)) {
    Term condition = offset->operands[0];
    auto [slotA, innerA] = splitOffset(offset->operands[1]);
    auto [slotB, innerB] = splitOffset(offset->operands[2]);
    return {select(condition, slotA, slotB), select(condition, innerA, innerB)};
  }
  Linear sum(offset);
  int64_t whole = floorQuotient(sum.constant + slotUnit / 2, slotUnit);
  Term slot = pool.number(whole),
       inner = pool.number(sum.constant - whole * slotUnit);
  for (auto [part, factor] : sum.parts) {
    auto [ownSlot, ownInner] =
        factor % slotUnit == 0
            ? std::pair(part * (factor / slotUnit), pool.number(0))
        : factor == 1 && part.is(Term::Kind::Select)
            ? splitOffset(part)
            : std::pair(pool.number(0), part * factor);
    slot = slot + ownSlot;
    inner = inner + ownInner;
  }
  return {slot, inner};
}

std::optional<bool> isOrderedAnyway(const Access &a, const Access &b,
                                    const Lifted &lifted) {
  if (a.pipe == Pipe::S && (b.pipe == Pipe::S || !a.writes()))
    return true;
  if (a.pipe == Pipe::M && b.pipe == Pipe::M && a.writes() &&
      b.event->has(accumulates))
    return true;
  auto [low, high] = std::minmax(a.pipe, b.pipe);
  bool isCovered =
      high == Pipe::V ||
      (low == Pipe::S && (high == Pipe::MTE2 || high == Pipe::MTE3));
  // A plain load or store goes through a raw pointer.
  auto isHidden = [](const Access &access) {
    return access.event->kind == Primitive::Access ||
           access.event->has(hiddenFromAutoSync);
  };
  if (!isCovered || !lifted.options.hasAutoSync || lifted.isStrict ||
      isHidden(a) || isHidden(b))
    return false;
  if ((a.event->flags | b.event->flags) & perhapsHiddenFromAutoSync)
    return std::nullopt;
  return true;
}

} // namespace pipes
} // namespace kopt
