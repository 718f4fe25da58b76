#include "HostState.h"

namespace kopt::host {

using Kind = Value::Kind;

Value Value::pointerTo(const Place &place) {
  Value value;
  value.kind = place.object ? Kind::Pointer : Kind::Unknown;
  value.place = place;
  return value;
}

Value Value::of(const clang::FunctionDecl *function) {
  Value value;
  value.kind = Kind::Function;
  value.function = function;
  return value;
}

Value Value::zero() {
  Value value;
  value.kind = Kind::Zero;
  return value;
}

Expr Value::integer() const {
  if (kind == Kind::Named)
    return Expr::symbol(name);
  if (kind == Kind::Zero)
    return 0;
  return kind == Kind::Number && denominator == 1 ? numerator : Expr();
}

/// "gridDim/x/" as ".gridDim.x".
static std::string dotted(StringRef path) {
  std::string text = path.empty() ? "" : "." + path.drop_back().str();
  llvm::replace(text, '/', '.');
  return text;
}

/// The entries at or under `place`.
template <typename Map>
static auto entriesUnder(Map &memory, const Place &place) {
  auto first = memory.lower_bound({place.object, place.path, false}),
       last = first;
  while (last != memory.end() && last->first.object == place.object &&
         last->first.path.starts_with(place.path))
    ++last;
  return llvm::make_range(first, last);
}

Place Memory::allocate(StringRef name, bool isConstant) {
  objects.push_back({name.str(), isConstant});
  return {static_cast<unsigned>(objects.size() - 1)};
}

Value Memory::read(const State &state, const Place &place) const {
  if (!place.isExact)
    return {};
  for (StringRef path = place.path;;
       path = path.take_front(path.drop_back().rfind('/') + 1)) {
    if (auto found = state.memory.find({place.object, path.str()});
        found != state.memory.end()) {
      Value value = found->second;
      StringRef rest = StringRef(place.path).drop_front(path.size());
      if (value.kind == Kind::Named)
        value.name += dotted(rest);
      return rest.empty() || value.kind == Kind::Named ||
                     value.kind == Kind::Zero
                 ? value
                 : Value();
    }
    if (path.empty())
      return {};
  }
}

void Memory::replace(State &state, const Place &place,
                     const Value &value) const {
  auto old = entriesUnder(state.memory, place);
  state.memory.erase(old.begin(), old.end());
  state.memory[{place.object, place.path}] = value;
}

Value Memory::freshValue(const Place &place) {
  Value value;
  if (objects[place.object].name.empty())
    return value;
  value.kind = Kind::Named;
  value.name = objects[place.object].name;
  if (unsigned count = ++nameCounts[value.name]; count > 1)
    value.name += "'" + std::to_string(count);
  value.name += dotted(place.path);
  return value;
}

void Memory::forget(State &state, const Place &place) {
  if (place.object)
    replace(state, place, freshValue(place));
  else
    forgetExposed(state);
}

void Memory::write(State &state, const Place &place, const Value &value) {
  if (place.object && place.isExact && value.kind != Kind::Unknown)
    replace(state, place, value);
  else
    forget(state, place);
}

void Memory::copy(State &state, const Place &to, const Place &from) {
  if (!to.object || !to.isExact || !from.object || !from.isExact)
    return forget(state, to);
  auto source = entriesUnder(state.memory, from);
  std::vector<std::pair<Place, Value>> parts(source.begin(), source.end());
  write(state, to, read(state, from));
  for (auto &[place, value] : parts)
    if (place.path != from.path)
      write(state, {to.object, to.path + place.path.substr(from.path.size())},
            value);
}

void Memory::forgetExposed(State &state) {
  for (unsigned object : state.exposed)
    if (object && !objects[object].isConstant)
      forget(state, {object});
}

void Memory::forgetAll(State &state) {
  std::set<unsigned> known;
  for (const auto &[place, value] : state.memory)
    known.insert(place.object);
  for (unsigned object : known)
    if (!objects[object].isConstant)
      forget(state, {object});
}

void Memory::release(State &state, unsigned first) const {
  state.memory.erase(state.memory.lower_bound({first, "", false}),
                     state.memory.end());
  state.exposed.erase(state.exposed.lower_bound(first), state.exposed.end());
}

std::vector<Place> Memory::changes(const State &before,
                                   const State &after) const {
  std::set<Place> changed;
  auto compare = [&](const State &one, const State &other) {
    for (const auto &[place, value] : one.memory) {
      auto same = other.memory.find(place);
      if (!(same != other.memory.end() ? same->second == value
                                       : read(other, place) == value) &&
          !entriesUnder(other.memory, {place.object}).empty())
        changed.insert(place);
    }
  };
  compare(before, after);
  compare(after, before);
  return {changed.begin(), changed.end()};
}

State Memory::join(State one, State other, const Expr &condition) {
  if (!one.isReachable || !other.isReachable)
    return one.isReachable ? std::move(one) : std::move(other);
  // Parts that agree keep their entries even where the whole is renamed.
  std::vector<std::pair<Place, Value>> updates;
  for (const Place &place : changes(one, other)) {
    Value either = Expr::select(condition, read(one, place).integer(),
                                read(other, place).integer());
    // A long choice tells a reader less than the variable's name.
    constexpr size_t longestChoice = 48;
    if (either.integer().str().size() > longestChoice)
      either = {};
    bool isAggregate =
        llvm::any_of(std::array{&one, &other}, [&](const State *state) {
          return llvm::any_of(entriesUnder(state->memory, place),
                              [&](const auto &entry) {
                                return entry.first.path != place.path;
                              });
        });
    updates.emplace_back(place, either.kind == Kind::Unknown || isAggregate
                                    ? freshValue(place)
                                    : either);
  }
  for (auto &[place, value] : updates)
    one.memory[place] = std::move(value);
  llvm::erase_if(one.facts, [&](const Expr &fact) {
    return !llvm::is_contained(other.facts, fact);
  });

  one.dependsOnDevice |= other.dependsOnDevice;
  one.exposed.merge(other.exposed);
  if (one.lastLaunch != other.lastLaunch)
    one.lastLaunch = nullptr;
  return one;
}

} // namespace kopt::host
