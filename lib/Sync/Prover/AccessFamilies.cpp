// Groups accesses into families, and summarises a family as one access.
#include "Sync/Prover/AccessFamilies.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/IR/IntrinsicInst.h"

#include <numeric>

namespace kopt {

Term varyingPartOf(Term offset) {
  return Linear(offset)
      .filter([](Term part, int64_t) { return part.dependsOn(OnVariables); })
      .build(*offset->pool);
}

std::vector<SmallVector<const Event *>>
groupIntoFamilies(Family accesses,
                  llvm::function_ref<unsigned(const Event &)> keyOf) {
  using Key = std::tuple<Term, Term, unsigned, int, unsigned, unsigned>;
  llvm::MapVector<Key, SmallVector<const Event *>> byKey;
  for (const Event *event : accesses)
    byKey[{varyingPartOf(event->offset), event->bytes(), event->flags,
           event->loop, static_cast<unsigned>(event->scope), keyOf(*event)}]
        .push_back(event);
  std::vector<SmallVector<const Event *>> families;
  for (auto &entry : byKey)
    families.push_back(std::move(entry.second));
  return families;
}

/// If each offset is the first plus a multiple of one runtime pitch, a term for
/// any such multiple within their range. Null otherwise.
static Term anyMultiple(ArrayRef<Term> offsets) {
  TermPool &pool = *offsets[0]->pool;
  Linear unit(offsets[1] - offsets[0]);
  if (unit.parts.size() != 1 || unit.constant != 0)
    return {};
  Term pitch = unit.parts[0].first;
  int64_t common = 0;
  Interval range{0, 0};
  for (Term offset : offsets) {
    int64_t factor = Linear(offset - offsets[0]).coefficientOf(pitch);
    if (offset != offsets[0] + pitch * factor || factor == INT64_MIN)
      return {};
    common = std::gcd(common, factor);
    range = {std::min(range.low, factor), std::max(range.high, factor)};
  }
  return pool.variable(
             {"member", {range.low / common, range.high / common}, OnProbe}) *
         pitch * common;
}

Event summarize(Family family, Term &constraint) {
  assert(!family.empty() && "a family has at least one access");
  Event summary = *family.front();
  if (family.size() == 1)
    return summary;
  TermPool &pool = *summary.offset->pool;
  Term varying = varyingPartOf(summary.offset);
  Terms common = conjunctsOf(summary.guard), offsets;
  for (const Event *member : family) {
    llvm::erase_if(common, [&](Term condition) {
      return !plainlyImplies(member->guard, condition);
    });
    offsets.push_back(member->offset - varying);
  }
  summary.guard = allOf(pool, common);
  if (llvm::all_of(offsets,
                   [&](Term o) { return (o - offsets[0]).constant(); }))
    llvm::sort(offsets, [&](Term x, Term y) { return (x - y)->value < 0; });
  offsets.erase(llvm::unique(offsets), offsets.end());
  Term index = pool.variable(
      {"member", {0, static_cast<int64_t>(offsets.size()) - 1}, OnProbe});
  Term step = offsets.size() > 1 ? offsets[1] - offsets[0] : pool.number(0);
  bool isEvenlySpaced = true;
  for (size_t each = 1; each < offsets.size(); ++each)
    isEvenlySpaced &= offsets[each] - offsets[each - 1] == step;
  if (isEvenlySpaced) {
    summary.offset = varying + offsets[0] + index * step;
    return summary;
  }
  if (Term multiple = anyMultiple(offsets)) {
    summary.offset = varying + offsets[0] + multiple;
    return summary;
  }
  Term any = pool.variable({"offset", {}, OnProbe});
  Terms cases;
  for (Term offset : offsets)
    cases.push_back(equal(any, offset));
  constraint = constraint & anyOf(pool, cases);
  summary.offset = varying + any;
  return summary;
}

bool haveDisjointBytes(Family family) {
  std::optional<int64_t> bytes = family[0]->bytes().constant();
  for (size_t index = 1; index < family.size(); ++index)
    if (!bytes ||
        (family[index]->offset - family[index - 1]->offset).constant() < bytes)
      return false;
  return true;
}

int64_t alignmentOf(Family family) {
  constexpr uint64_t widestVector = 32;
  uint64_t least = widestVector;
  for (const Event *member : family) {
    llvm::MaybeAlign own;
    if (llvm::isa<llvm::LoadInst, llvm::StoreInst>(member->instruction))
      own = llvm::getLoadStoreAlignment(member->instruction);
    else if (const auto *copy =
                 llvm::dyn_cast<llvm::MemTransferInst>(member->instruction))
      own = member->has(Writes) ? copy->getDestAlign() : copy->getSourceAlign();
    least = std::min(least, own.valueOrOne().value());
  }
  return least;
}

} // namespace kopt
