#include "Sync/Ascend/LiftedKernel.h"

#include "Model/Lift/GivenValues.h"
#include "kernel-opt/Model/SourceInfo.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/Instruction.h"
#include "llvm/Support/FormatVariadic.h"

namespace kopt::pipes {

std::unique_ptr<LiftedKernel> LiftedKernel::create(const NormalKernel &kernel,
                                                   const PipeOptions &options,
                                                   Budget &budget) {
  auto mix = static_cast<CoreMix>(
      kernel.function->getFnAttributeAsParsedInteger(coreMixAttribute));
  Launch launch;
  launch.block = toExprs(Dim3(coreCountOf(mix), 1, 1));
  launch.grid = toExprs(Dim3(options.cores.value_or(1), 1, 1));
  if (!options.cores)
    launch.grid[0] = Expr();
  std::optional<std::unique_ptr<SyncModel>> model =
      llvm::expectedToOptional(liftKernel(*kernel.function, kernel.kernel,
                                          launch, options.assumptions, budget));
  if (!model)
    return nullptr;
  return std::make_unique<LiftedKernel>(std::move(*model), options, mix,
                                        budget);
}

LiftedKernel::LiftedKernel(std::unique_ptr<SyncModel> lifted,
                           const PipeOptions &options, CoreMix mix,
                           Budget &budget)
    : ownedModel(std::move(lifted)), model(*ownedModel), pool(model.pool),
      options(options), mix(mix), prover(model, budget, /*isLockstep=*/false),
      earlier(prover.addThread(prover.self, Prover::NewCounters)),
      anyCore(prover.otherBlockThread),
      rowOf{pool.variable({"row", {0, INT32_MAX}, OnProbe}),
            pool.variable({"row'", {0, INT32_MAX}, OnProbe})},
      carried(findCarriedUnknowns(model)) {
  for (const Event &event : model.events) {
    if (event.guard.isFalse())
      continue;
    if (event.object && event.object == model.given->nullTensor)
      usesWithoutBuffer.push_back({.event = &event, .lacksBuffer = true});
    else if (event.kind == Primitive::PipeBuffer)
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

void LiftedKernel::findFreeValues() {
  llvm::DenseSet<const MemoryObject *> filled;
  for (const Access &access : accesses)
    if (access.pipe == Pipe::S && access.writes())
      filled.insert(access.event->object);
  for (const Access &access : accesses)
    if (Term value = access.event->result;
        value && !filled.contains(access.event->object))
      freeValues.insert(value->symbol);
}

void LiftedKernel::refuse(const Event &event, const std::string &reason) {
  if (!unmodelled.empty() || prover.canHold(event.guard) != Solver::Answer::No)
    unmodelled.push_back({"", &event, nullptr, {}, reason});
}

void LiftedKernel::addBuffer(const Event &event) {
  std::optional<int64_t> store = event.operands[0].constant(),
                         count = event.operands[1].constant();
  if (!store || *store < 0 || *store >= storeCount || !count || *count < 0 ||
      *count > mostQueueBuffers || (event.loop >= 0 && *count > 0))
    return refuse(event, "a buffer's memory or count is known only at run "
                         "time, or it is allocated in a loop");
  Buffer buffer{static_cast<Store>(*store), *count, event.operands[2], &event};
  if (isPoolStale)
    refuse(event, "a 'TBufPool' may be in use after its pipe is reset");
  buffer.generation = generation;
  bool reusesMemory = false;
  for (const Buffer &other : llvm::make_second_range(buffers)) {
    if (other.store != buffer.store ||
        (other.event->guard & event.guard).isFalse())
      continue;
    if ((other.count == 0) != (*count == 0))
      refuse(event, "tensors at fixed addresses may overlap the buffers that "
                    "'InitBuffer' allocates");
    reusesMemory |= *count > 0 && other.generation < generation;
  }
  if (reusesMemory)
    steps.push_back({&event,
                     {},
                     PipeOp::ResetBuffers,
                     Pipe::S,
                     0,
                     pool.number(generation),
                     pool.number(0)});
  auto [entry, isNew] = buffers.insert({event.object, buffer});
  // The tensors at fixed addresses use as much of the store as the last
  // reaches.
  if (Term &bytes = entry->second.bytes; !isNew)
    bytes = select(less(bytes, buffer.bytes), buffer.bytes, bytes);
}

/// An instruction gives an event for each operand, and for each object that an
/// operand may point into.
bool LiftedKernel::continuesLastStep(const Access &access) const {
  const Event &event = *access.event;
  if (steps.empty())
    return false;
  const Step &last = steps.back();
  return !last.isSync() && last.event->loop == event.loop &&
         last.accesses.back()->pipe == access.pipe &&
         ((event.has(sameInstruction) && event.kind == Primitive::PipeAccess) ||
          last.event->instruction == event.instruction) &&
         // Another run of an unrolled instruction is another step.
         llvm::none_of(last.accesses, [&](const Access *old) {
           return old->event->instruction == event.instruction &&
                  old->event->object == event.object &&
                  !(old->event->guard & event.guard).isFalse();
         });
}

/// The proof within a core takes each on-chip buffer to be that core's alone,
/// and to be apart from every other buffer.
void LiftedKernel::checkOwnership(const Access &access) {
  const Event &event = *access.event;
  const Buffer &own = bufferOf(event);
  if (hasBothKindsOfCore(mix) && access.writes() &&
      access.pipe == (own.store == Store::UB ? Pipe::FIX : Pipe::MTE3))
    refuse(event, "a copy into another core's on-chip memory is not modelled");
  for (const Buffer &other : llvm::make_second_range(buffers))
    if (own.count > 0 && other.store == own.store &&
        other.generation > own.generation &&
        !(other.event->guard & event.guard).isFalse())
      return refuse(event, "this buffer's memory may have been given to "
                           "another since a reset");
}

void LiftedKernel::addAccess(const Event &event) {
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
    if (description && (!described || described == event.instruction)) {
      access.description = description;
      described = event.instruction;
    }
    // Runs with no gaps between them are one long run.
    if (access.stride == access.bytes && access.certainBytes == access.bytes)
      access.certainBytes = access.bytes =
          access.bytes * std::exchange(access.rows, one);
  }
  if ((!object.base && !object.isFamily) ||
      (object.space == Space::Shared && !buffers.contains(&object)))
    return refuse(event, "which buffer this tensor is in could not be told");
  if (!access.isGlobal())
    checkOwnership(access);
  if (!continuesLastStep(access))
    steps.push_back({&event});
  steps.back().accesses.push_back(&accesses.emplace_back(access));
}

static bool isConstantBelow(Term term, int64_t limit) {
  return term.constant() && term->value >= 0 && term->value < limit;
}

void LiftedKernel::addReset(const Step &step) {
  auto isOnSamePath = [&](const Event *other) {
    return !(other->guard & step.event->guard).isFalse();
  };
  if (step.other == CreatesPool) {
    hasPool = true;
    return;
  }
  ++generation;
  isPoolStale |= hasPool && step.other == ResetsPipe;
  if (step.other == DestroysPipe) {
    llvm::erase_if(livePipes, isOnSamePath);
  } else if (step.other == CreatesPipe) {
    if (llvm::any_of(livePipes, isOnSamePath))
      refuse(*step.event, "the buffers of two 'TPipe's at once may overlap");
    livePipes.push_back(step.event);
  }
}

void LiftedKernel::addDeclaration(const Step &step) {
  if (step.is(PipeOp::DescribeTensor)) {
    description = step.event;
    described = nullptr;
    return;
  }
  for (const MemoryObject &object : model.objects) {
    if (!object.base || !mentions(step.x, object.base))
      continue;
    if (step.is(PipeOp::TilingData))
      tilingData.insert(&object);
    else if (auto *queue = buffers.find(&object); queue != buffers.end())
      queue->second.depth = step.y.constant().value_or(0);
  }
}

void LiftedKernel::addSync(const Event &event) {
  constexpr int64_t byteValues = 256;
  ArrayRef<Term> in = event.operands;
  std::optional<PipeOpFamily> family;
  if (isConstantBelow(in[0], byteValues))
    family = familyOf(static_cast<PipeOp>(in[0]->value));
  if (!family || family == PipeOpFamily::IdAllocation ||
      !isConstantBelow(in[1], pipeCount) || !isConstantBelow(in[2], byteValues))
    return refuse(event, "the pipes of this operation are not known");
  Step step{&event,
            {},
            static_cast<PipeOp>(in[0]->value),
            static_cast<Pipe>(in[1]->value),
            static_cast<unsigned>(in[2]->value),
            in[3],
            in[4]};
  if (step.is(PipeOpFamily::Declaration))
    return addDeclaration(step);
  if (step.is(PipeOp::ResetBuffers))
    return addReset(step);
  if (step.is(PipeOpFamily::Queue)) {
    if (!buffers.contains(event.object) || bufferOf(event).count == 0)
      return refuse(event, "which queue this is could not be told");
    bool handsOver = step.is(PipeOp::Enqueue) || step.is(PipeOp::Free);
    if (handsOver && !mentions(in[4], event.object->base))
      return refuse(event, "this tensor may not be one of the queue's own");
    step.x = handsOver ? splitOffset(event.offset).first : pool.number(0);
    step.y = pool.number(0);
    usesQueues = true;
  }
  if (step.is(PipeOpFamily::Task)) {
    if (!options.arch.hasSuperKernels)
      return;
    (step.is(PipeOp::WaitTask) ? waitsForTask : startsTask) = true;
  }
  steps.push_back(step);
}

std::vector<Step>
LiftedKernel::program(const PipePlan &plan,
                      const std::set<Location> &dropped) const {
  std::vector<Step> result;
  for (const Step &step : steps) {
    if (step.event->kind != Primitive::Site) {
      bool isRemovable =
          step.is(PipeOpFamily::Flag) || step.is(PipeOpFamily::Barrier);
      if (dropped.empty() || !isRemovable ||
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

std::string LiftedKernel::nameOf(const MemoryObject &object) const {
  auto buffer = buffers.find(&object);
  if (buffer == buffers.end())
    return "'" + object.name + "'";
  StringRef store = spell(buffer->second.store);
  if (buffer->second.count == 0)
    return store.str();
  return llvm::formatv("the {0} buffer of line {1}", store,
                       locationOf(*buffer->second.event->instruction).line);
}

Term LiftedKernel::signsOfInputsIn(ArrayRef<Term> terms) const {
  // The first uses have the weakest guards, so later ones add little.
  constexpr size_t mostUses = 16;
  Terms inputs = variablesOf(terms, OnArgument), signs;
  for (auto [input, guard] : model.given->unsignedUses)
    if (llvm::is_contained(inputs, input) && signs.size() < mostUses)
      signs.push_back(implies(guard, ~less(input, 0)));
  return allOf(pool, signs);
}

const Buffer &LiftedKernel::bufferOf(const Event &event) const {
  auto buffer = buffers.find(event.object);
  assert(buffer != buffers.end() && "an event on an unknown buffer is refused");
  return buffer->second;
}

const Event *LiftedKernel::findCall(PipeOp operation) const {
  for (const Event &event : model.events)
    if (event.kind == Primitive::PipeSync &&
        event.operands[0].constant() == static_cast<int64_t>(operation))
      return &event;
  return nullptr;
}

std::pair<Term, Term> LiftedKernel::splitOffset(Term offset) const {
  if (offset.is(Term::Kind::Select)) {
    Term condition = offset->operands[0];
    auto [slotA, innerA] = splitOffset(offset->operands[1]);
    auto [slotB, innerB] = splitOffset(offset->operands[2]);
    return {select(condition, slotA, slotB), select(condition, innerA, innerB)};
  }
  Linear sum(offset);
  // Rounding to the nearest buffer keeps a small negative constant, as in
  // `tile[i - 1]`, with its own buffer.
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

/// Automatic synchronisation orders V with V, and S with V, MTE2 and MTE3.
static bool isCoveredByAutoSync(Pipe a, Pipe b) {
  if (a != Pipe::S && b != Pipe::S)
    return a == Pipe::V && b == Pipe::V;
  return llvm::is_contained({Pipe::V, Pipe::MTE2, Pipe::MTE3},
                            a == Pipe::S ? b : a);
}

std::optional<bool> isImplicitlyOrdered(const Access &a, const Access &b,
                                        const LiftedKernel &lifted) {
  if (a.pipe == Pipe::S && (b.pipe == Pipe::S || !a.writes()))
    return true;
  if (a.pipe == Pipe::M && b.pipe == Pipe::M && a.writes() &&
      b.event->has(accumulates))
    return true;
  // A plain load or store goes through a raw pointer.
  auto isHidden = [](const Access &access) {
    return access.event->kind == Primitive::Access ||
           access.event->has(hiddenFromAutoSync);
  };
  if (!isCoveredByAutoSync(a.pipe, b.pipe) || !lifted.options.hasAutoSync ||
      lifted.isStrict || isHidden(a) || isHidden(b))
    return false;
  if ((a.event->flags | b.event->flags) & perhapsHiddenFromAutoSync)
    return std::nullopt;
  return true;
}

std::optional<bool> isAwaitedIfOverlapping(const Access &earlier,
                                           const Access &scalar,
                                           const LiftedKernel &lifted) {
  if (scalar.pipe != Pipe::S || earlier.pipe == Pipe::S ||
      earlier.event->object != scalar.event->object ||
      (!earlier.writes() && !scalar.writes()))
    return false;
  return isImplicitlyOrdered(earlier, scalar, lifted);
}

} // namespace kopt::pipes
