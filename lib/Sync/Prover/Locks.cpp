#include "Sync/Prover/Locks.h"

#include "Sync/Prover/Writers.h"
#include "llvm/ADT/SetVector.h"

namespace kopt {

using Answer = Solver::Answer;

Locks::Locks(Prover &prover, FlagOrder &flagOrder)
    : prover(prover), model(prover.model), flagOrder(flagOrder) {}

/// Whether `write` leaves a value other than 0, whatever it finds.
static bool takes(const Event &write) {
  const auto *swap = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(write.instruction);
  const auto *expected =
      swap ? llvm::dyn_cast<llvm::Constant>(swap->getCompareOperand())
           : nullptr;
  return write.result && equal(write.value(), 0).isFalse() &&
         (expected ? expected->isNullValue()
                   : isUpdate(write, llvm::AtomicRMWInst::Xchg));
}

static bool clears(const Event &write) {
  return write.value().isFalse() &&
         (overwrites(write) ||
          llvm::isa<llvm::AtomicCmpXchgInst>(write.instruction) ||
          isUpdate(write, llvm::AtomicRMWInst::And));
}

/// The thread of `use`, in the try that decides whether it holds the lock
/// there: that of the same iteration, or the last one of a spin loop.
std::optional<SymbolicThread> Locks::holderFor(const Event &take,
                                               const EventInstance &use) const {
  SmallVector<int, 4> loops = model.loopsAround(take);
  size_t shared = commonDepth(loops, model.loopsAround(use.event));
  if (use.event.position < take.position || loops.size() > shared + 1)
    return std::nullopt;
  SymbolicThread holder =
      soleThreadRunning(model, take, use.thread).value_or(use.thread.copy());
  if (loops.size() > shared)
    holder.set(model.loops[take.loop].counter,
               holder(model.loops[take.loop].last));
  return holder;
}

bool Locks::isFreedOnlyByHolder(const Section &section) const {
  const Event &take = *section.take;
  SmallVector<int, 4> loops = model.loopsAround(take);
  Term isFreed = prover.pool.number(0);
  for (const Event *free : section.frees) {
    SmallVector<int, 4> own = model.loopsAround(*free);
    std::optional<SymbolicThread> holder =
        holderFor(take, {*free, prover.self});
    if (!holder || commonDepth(loops, own) != own.size() ||
        free->loop != section.frees.front()->loop)
      return false;
    Term holds = (*holder)(take.guard & equal(take.result, 0)) &
                 prover.isSameThread(*holder, prover.self);
    if (prover.canHold(free->guard & (isFreed | ~holds)) != Answer::No)
      return false;
    isFreed = isFreed | free->guard;
  }
  return true;
}

/// Empty unless `writes`, which are all those of one array, use it as locks.
SmallVector<Locks::Section>
Locks::findSections(ArrayRef<const Event *> writes) const {
  SmallVector<Section> found;
  SmallVector<const Event *> initializers;
  for (const Event *write : writes) {
    if (keepsValue(*write))
      continue;
    auto latest = llvm::find_if(llvm::reverse(found), [&](const Section &each) {
      return each.take->offset == write->offset;
    });
    if (write->bytes() != writes.front()->bytes())
      return {};
    if (takes(*write))
      found.push_back({write});
    else if (found.empty() && !write->has(IsAtomic))
      initializers.push_back(write);
    else if (clears(*write) && write->has(IsAtomic) && latest != found.rend())
      latest->frees.push_back(write);
    else
      return {};
  }
  for (const Section &section : found)
    if (section.take->isRemote || !isFreedOnlyByHolder(section) ||
        !llvm::all_of(initializers, [&](const Event *store) {
          return prover.flags.isOutsideAdditions(*store, *section.take);
        }))
      return {};
  return found;
}

std::optional<Locks::Hold> Locks::holdAround(const Section &section,
                                             const EventInstance &access,
                                             Scope scope) {
  std::optional<SymbolicThread> holder = holderFor(*section.take, access);
  if (!holder)
    return std::nullopt;
  EventInstance take{*section.take, *holder};
  Terms conditions{
      take.runs(), (*holder)(equal(section.take->result, 0)),
      flagOrder.isAcquired(take, access, scope, /*mayLackFence=*/false)};
  for (const Event *free : section.frees) {
    EventInstance release{*free, *holder};
    conditions.push_back(
        implies(release.runs(), flagOrder.isReleased(access, release, scope)));
  }
  return Hold{allOf(prover.pool, conditions), std::move(*holder)};
}

Term Locks::exclude(const EventInstance &a, const EventInstance &b) {
  constexpr size_t mostSections = 8;
  if (!sections) {
    llvm::SetVector<const MemoryObject *> tested;
    for (const Event *read : prover.flags.observations)
      tested.insert(read->object);
    sections.emplace();
    for (const MemoryObject *object : tested)
      llvm::append_range(*sections,
                         findSections(prover.flags.writersOf(object)));
  }
  bool isOneBlock = prover.isSameBlock(a.thread, b.thread).isTrue();
  Scope scope = isOneBlock ? Scope::Block : Scope::Device;
  Terms ways;
  for (const Section &first : ArrayRef(*sections).take_front(mostSections))
    for (const Section &second : ArrayRef(*sections).take_front(mostSections)) {
      const Event &x = *first.take, &y = *second.take;
      if (x.object != y.object ||
          (x.object->space == Space::Shared && !isOneBlock))
        continue;
      std::optional<Hold> one = holdAround(first, a, scope),
                          other = holdAround(second, b, scope);
      if (!one || !other)
        continue;
      // A result's operands are the ids and counters of its execution.
      Term isOneHold = &x == &y ? prover.isSame(one->holder, other->holder,
                                                x.result->operands)
                                : prover.pool.number(0);
      ways.push_back(one->condition & other->condition & ~isOneHold &
                     equal(one->holder(x.offset), other->holder(y.offset)));
    }
  return anyOf(prover.pool, ways);
}

} // namespace kopt
