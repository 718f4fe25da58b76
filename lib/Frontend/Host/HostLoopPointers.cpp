// The host interpreter: the pointers that a loop exchanges or moves.
//
//   for (int step = 0; step < steps; ++step) {
//     relax<<<grid, 256>>>(next, now);
//     std::swap(now, next);
//   }
//
// Forgetting `now` and `next`, as is done with integers, would hide whether
// they can be equal. But they take few values together. So trips are tried
// until no new combination appears, and each pointer becomes a choice by one
// symbol that they share: (a, b) if `trip` is 0, and (b, a) if it is 1. A
// pointer that keeps moving within its buffer gets a symbol for its offset.
#include "Frontend/Host/HostInterpreter.h"

namespace kopt::host {

namespace {

/// A pointer that a loop changes.
struct Variant {
  Place place;
  /// The symbol for its offset, if that is not followed.
  Expr movingOffset;
  /// It may lead into a buffer that each trip finds anew.
  bool isLost = false;
};

using Combination = std::vector<Target>;

/// The combinations that the variants may have at the start of a trip.
class Trips {
public:
  Trips(Memory &memory, const Memory::NameCounts &older,
        std::vector<Variant> &variants)
      : memory(memory), older(older), variants(variants) {}

  /// Adds those of `state`.
  void add(const State &state, bool isDoubtful);

  std::vector<Combination> all;
  /// The variants that must be followed less exactly before another attempt.
  std::set<size_t> moving, lost;
  bool hasTooMany = false;

private:
  Target generalize(Target target, size_t index);

  Memory &memory;
  const Memory::NameCounts &older;
  std::vector<Variant> &variants;
};

} // namespace

/// What is left of `target` in the next trip, where the symbols of this one
/// mean something else.
Target Trips::generalize(Target target, size_t index) {
  constexpr size_t mostOffsets = 3;
  const Variant &variant = variants[index];
  target.condition = 1;
  if (variant.isLost)
    return {};
  if (memory.isNewer(target.buffer, older))
    lost.insert(index);
  if (variant.movingOffset.isKnown()) {
    target.offsetBytes = target.buffer.empty() ? 0 : variant.movingOffset;
    return target;
  }
  std::set<std::string> offsets{target.str()};
  for (const Combination &old : all)
    if (old[index].buffer == target.buffer)
      offsets.insert(old[index].str());
  if (offsets.size() > mostOffsets ||
      memory.isNewer(target.offsetBytes.str(), older))
    moving.insert(index);
  return target;
}

void Trips::add(const State &state, bool isDoubtful) {
  constexpr size_t mostCombinations = 12;
  std::vector<Address> addresses;
  for (auto [index, variant] : llvm::enumerate(variants)) {
    addresses.push_back(variant.isLost
                            ? Address(1)
                            : Memory::read(state, variant.place).targets());
    if (addresses.back().empty()) {
      lost.insert(index);
      return;
    }
  }
  auto choices = combinations(addresses, state.facts, mostCombinations);
  hasTooMany |= !choices;
  for (Combination &next : choices ? *choices : std::vector<Combination>()) {
    for (auto [index, target] : llvm::enumerate(next)) {
      target = generalize(target, index);
      // The condition of a choice is lost, so it may be one that only the last
      // trip makes.
      target.isDoubtful |= isDoubtful || choices->size() > 1;
    }
    if (llvm::none_of(all, [&](const Combination &old) {
          return llvm::equal(old, next, [](const Target &a, const Target &b) {
            return a.str() == b.str();
          });
        }))
      all.push_back(std::move(next));
  }
  hasTooMany |= all.size() > mostCombinations;
}

static std::vector<Variant>
findVariants(const State &entry, const State &widened, const State &after) {
  std::set<Place> places;
  for (const State *state : {&entry, &after})
    for (const auto &[place, value] : state->memory)
      if (Address first = Memory::read(entry, place).targets();
          value.kind == Value::Kind::Handle && !first.empty() &&
          first != Memory::read(widened, place).targets())
        places.insert(place);
  std::vector<Variant> variants;
  variants.reserve(places.size());
  for (const Place &place : places)
    variants.push_back({place});
  return variants;
}

/// The variant's target in each combination, chosen by `trip`.
static Address choiceOf(const Trips &trips, size_t index, const Expr &trip) {
  Address address;
  for (auto [number, combination] : llvm::enumerate(trips.all)) {
    address.push_back(combination[index]);
    // Combinations may be missing, so any targets may come together.
    address.back().condition =
        trips.hasTooMany
            ? Expr()
            : Expr::binary(Expr::Op::Equal, trip, static_cast<int64_t>(number));
  }
  return trips.all.size() == 1 && !trips.hasTooMany
             ? Address{trips.all[0][index]}
             : address;
}

std::string HostInterpreter::followPointers(const Loop &loop,
                                            const State &entry,
                                            const Memory::NameCounts &older) {
  constexpr unsigned mostAttempts = 4;
  auto tryTrip = [&](llvm::function_ref<void()> prepare,
                     llvm::function_ref<void()> inspect) {
    DeviceState device = state.device;
    dryRun([&] {
      prepare();
      executeIteration(loop);
      if (state.isReachable) {
        inspect();
        device.join(state.device);
      }
      return true;
    });
    state.device = std::move(device);
  };
  std::vector<Variant> variants;
  const State widened = state;
  tryTrip([] {}, [&] { variants = findVariants(entry, widened, state); });

  for (unsigned attempt = 0; attempt < mostAttempts && !variants.empty();
       ++attempt) {
    Trips trips(memory, older, variants);
    auto isExact = [&] { return trips.moving.empty() && trips.lost.empty(); };
    trips.add(entry, /*isDoubtful=*/false);
    for (size_t next = 0;
         next < trips.all.size() && isExact() && !trips.hasTooMany; ++next) {
      Combination start = trips.all[next];
      tryTrip(
          [&] {
            for (auto [variant, target] : llvm::zip(variants, start))
              if (!variant.isLost)
                memory.replace(state, variant.place, Value::handle({target}));
          },
          [&] {
            trips.add(state, llvm::any_of(start, [](const Target &target) {
                        return target.isDoubtful;
                      }));
          });
      trips.hasTooMany |= isOverBudget();
    }
    for (size_t index : trips.lost)
      variants[index].isLost = true;
    for (size_t index : trips.moving)
      variants[index].movingOffset =
          Expr::symbol(memory.freshName(movingOffsetName));
    if (!isExact() || trips.all.empty())
      continue;
    std::string trip = memory.freshName("loopTrip");
    for (auto [index, variant] : llvm::enumerate(variants))
      if (!variant.isLost)
        memory.replace(
            state, variant.place,
            Value::handle(choiceOf(trips, index, Expr::symbol(trip))));
    return trip;
  }
  return "";
}

void HostInterpreter::doubtChoicesBy(StringRef trip) {
  for (Value &value : llvm::make_second_range(state.memory))
    for (Target &target : value.address)
      target.isDoubtful |= target.condition.mentions(
          [&](StringRef name) { return name == trip; });
}

} // namespace kopt::host
