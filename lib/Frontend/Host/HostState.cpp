// Reads, writes and joins the host interpreter's states.
#include "Frontend/Host/HostState.h"

#include "llvm/ADT/StringExtras.h"

namespace kopt::host {

using Kind = Value::Kind;

void State::assume(const Expr &condition) {
  if (condition.constant() == 0)
    isReachable = false;
  if (condition.is(Expr::Op::And))
    llvm::for_each(condition.operands(),
                   [&](const Expr &part) { assume(part); });
  else if (condition.isKnown() && !condition.constant() &&
           !llvm::is_contained(facts, condition))
    facts.push_back(condition);
}

Expr State::simplify(const Expr &value) const {
  if (value.constant() || !value.isKnown())
    return value;
  return value.substitute(fixedSymbols(facts))
      .rewrite([&](const Expr &part) -> Expr {
        std::optional<bool> outcome = decide(part, facts);
        return outcome ? Expr(*outcome) : Expr();
      });
}

Place advance(Place place, const Expr &offset) {
  if (!place.isExact)
    place.index = Expr::binary(Expr::Op::Add, place.index, offset);
  if (offset == 0 || !place.isExact)
    return place;
  StringRef path = place.path;
  size_t lastStep = path.empty() ? 0 : path.drop_back().rfind('/') + 1;
  int64_t position = 0;
  if (path.drop_front(lastStep).rtrim('/').getAsInteger(10, position))
    return {place.object, "", /*isExact=*/false};
  Expr index = Expr::binary(Expr::Op::Add, position, offset);
  std::optional<int64_t> sum = index.constant();
  Place array{place.object, path.take_front(lastStep).str(), sum.has_value(),
              place.address};
  Place element = array.at(Twine(sum.value_or(0)));
  element.index = sum ? Expr() : index;
  return element;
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
  auto first =
           memory.lower_bound({place.object, place.path, /*isExact=*/false}),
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

void Memory::reserveName(StringRef symbol) {
  nameCounts[symbol.take_until(
      [](char letter) { return letter == '.' || letter == '\''; })] = 1;
}

std::string Memory::freshName(StringRef name) {
  unsigned count = ++nameCounts[name];
  return count > 1 ? (name + "'" + Twine(count)).str() : name.str();
}

bool Memory::isNewer(StringRef text, const NameCounts &older) const {
  auto isLetter = [](char letter) {
    return llvm::isAlnum(letter) || letter == '_';
  };
  while (!text.empty()) {
    StringRef gap = text.take_until(isLetter);
    StringRef name = text.drop_front(gap.size()).take_while(isLetter);
    text = text.drop_front(gap.size() + name.size());
    unsigned count = 1;
    if (StringRef rest = text;
        rest.consume_front("'") && !rest.consumeInteger(10, count))
      text = rest;
    // A name after a dot is that of a field.
    if (!gap.ends_with(".") && count > older.lookup(name) &&
        count <= nameCounts.lookup(name))
      return true;
  }
  return false;
}

/// What a pointer on the heap is called before anything is seen to write it:
/// "field.values", or "*table" if it is all that a pointer leads to.
static std::string heapNameOf(const Place &place) {
  std::string name = dotted(place.path).substr(1);
  return StringRef(place.path).count('/') > 1 ? name.substr(1) : name;
}

/// Any place on the heap is taken to hold a pointer. One who reads it as
/// another type finds no number there.
static Value readHeap(const State &state, const Place &place) {
  for (StringRef path = place.path; !path.empty();
       path = path.take_front(path.drop_back().rfind('/') + 1))
    if (auto found = state.memory.find({0, path.str()});
        found != state.memory.end()) {
      StringRef rest = StringRef(place.path).drop_front(path.size());
      return rest.empty()
                 ? found->second
                 : Value::handle({{found->second.name + dotted(rest)}});
    }
  return Value::handle({{heapNameOf(place)}});
}

void Memory::noteHeapStore(const Place &place, const Value &value) {
  if (!place.isHeap() || !place.isExact)
    return;
  Expr number = value.integer().constant() ? value.integer() : Expr();
  if (Expr &old = heapNumbers.try_emplace(place.path, number).first->second;
      old != number)
    old = old.isKnown() && number.isKnown() ? Expr::symbol("several") : Expr();
}

Value Memory::loadHeapNumber(const Place &place) {
  Origin origin{.isLost = true};
  for (auto entry = heapNumbers.lower_bound(place.path);
       entry != heapNumbers.end() && entry->first.starts_with(place.path);
       ++entry)
    if (entry->second.isKnown())
      origin.likely[dotted(entry->first.substr(place.path.size()))] =
          entry->second.constant() ? entry->second : Expr();
  Value value;
  if (!place.isExact || origin.likely.empty())
    return value;
  value.kind = Kind::Named;
  value.name = freshName("onHeap");
  origins[value.name] = std::move(origin);
  return value;
}

Value Memory::readPointerElement(const State &state, const Place &element) {
  Address address;
  for (const auto &[place, value] : entriesUnder(state.memory, element)) {
    int64_t index = 0;
    if (StringRef(place.path)
            .drop_front(element.path.size())
            .rtrim('/')
            .getAsInteger(10, index))
      continue;
    Expr isTaken = Expr::binary(Expr::Op::Equal, element.index, index);
    for (Target target : value.targets()) {
      target.condition = Expr::binary(Expr::Op::And, isTaken, target.condition);
      address.push_back(std::move(target));
    }
  }
  if (std::string array = read(state, {element.object, element.path}).name;
      address.empty() && !array.empty())
    address.push_back({array + "[" + element.index.str() + "]"});
  return Value::handle(std::move(address));
}

Value Memory::read(const State &state, const Place &place) {
  if (!place.isExact)
    return {};
  if (place.isHeap())
    return readHeap(state, place);
  // A field with no entry takes its value from the nearest enclosing aggregate
  // that has one.
  for (StringRef path = place.path;;
       path = path.take_front(path.drop_back().rfind('/') + 1)) {
    if (auto found = state.memory.find({place.object, path.str()});
        found != state.memory.end()) {
      Value value = found->second;
      StringRef rest = StringRef(place.path).drop_front(path.size());
      if (value.kind == Kind::Named)
        value.name += dotted(rest);
      return rest.empty() || value.kind == Kind::Named ||
                     value.kind == Kind::Zero || value.isInput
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

Value Memory::freshValue(const Place &place, bool isInput) {
  assert(place.object < objects.size() && "the place is from this run");
  if (place.isHeap())
    return Value::handle({{heapNameOf(place) + "'" + freshName("heap")}});
  Value value;
  if (objects[place.object].name.empty())
    return isInput ? Value::input() : value;
  std::string name = freshName(objects[place.object].name);
  origins[name] = {.isLost = !isInput};
  value.kind = Kind::Named;
  value.name = name + dotted(place.path);
  return value;
}

bool Memory::hasOwnName(const State &state, const Place &place) const {
  std::string name = read(state, place).name;
  return name.substr(0, name.find_first_of(".'")) == objects[place.object].name;
}

bool Memory::isLost(StringRef symbol) const {
  auto origin = origins.find(symbol.split('.').first);
  return origin != origins.end() && origin->second.isLost;
}

Expr Memory::likelyValueOf(StringRef symbol) const {
  StringRef name = symbol.split('.').first;
  auto origin = origins.find(name);
  if (origin == origins.end())
    return {};
  const std::map<std::string, Expr> &likely = origin->second.likely;
  for (StringRef suffix = symbol.drop_front(name.size());;
       suffix = suffix.take_front(suffix.rfind('.'))) {
    if (auto found = likely.find(suffix.str()); found != likely.end())
      return found->second;
    if (suffix.empty())
      return {};
  }
}

bool Memory::holdsInputs(const State &state, const Place &place) const {
  auto isInput = [&](const Value &value) {
    Expr number = value.integer();
    return value.isInput || value.kind == Kind::Handle ||
           (number.is(Expr::Op::Symbol) && !isLost(number.name()));
  };
  return isInput(read(state, {place.object, place.path})) &&
         llvm::all_of(
             llvm::make_second_range(entriesUnder(state.memory, place)),
             isInput);
}

void Memory::rename(State &state, const Place &place, bool isInput) {
  if (place.object || place.isHeap())
    replace(state, place, freshValue(place, isInput));
}

void Memory::forget(State &state, const Place &place, bool isInput) {
  rename(state, place, isInput);
  // The pointer that leads to the heap may also lead to an object that escaped.
  if (!place.object)
    forgetEscaped(state);
}

void Memory::forgetAllButPointers(State &state, const Place &place,
                                  const State &other) {
  std::vector<std::pair<Place, Value>> kept;
  for (const auto &[part, value] : entriesUnder(state.memory, place))
    if (value.kind == Kind::Handle &&
        (&other == &state || read(other, part) == value))
      kept.emplace_back(part, value);
  if (kept.size() == 1 && kept[0].first.path == place.path)
    return;
  rename(state, place, holdsInputs(state, place) && holdsInputs(other, place));
  for (auto &[part, value] : kept)
    state.memory[part] = std::move(value);
}

void Memory::doubt(State &state, unsigned object) {
  std::map<std::string, Expr> likely;
  for (const auto &[part, value] : entriesUnder(state.memory, {object})) {
    Expr number = value.integer();
    std::string suffix = dotted(part.path);
    likely[suffix] = number.is(Expr::Op::Symbol) ? likelyValueOf(number.name())
                     : number.constant()         ? number
                                                 : Expr();
    // The symbol of a whole aggregate hands on what was likely of its fields.
    if (auto origin = origins.find(value.name);
        value.kind == Kind::Named && origin != origins.end())
      for (const auto &[field, old] : origin->second.likely)
        likely[suffix + field] = old;
  }
  forgetAllButPointers(state, {object}, state);
  if (Value fresh = read(state, {object}); fresh.kind == Kind::Named)
    origins[fresh.name].likely = std::move(likely);
}

void Memory::write(State &state, const Place &place, const Value &value) {
  noteHeapStore(place, value);
  if (place.object && place.isExact && value.kind != Kind::Unknown)
    replace(state, place, value);
  else
    forget(state, place, value.isInput && place.isExact);
  if (place.isHeap() && place.isExact && value.kind == Kind::Handle)
    replace(state, place, value);
}

void Memory::copy(State &state, const Place &to, const Place &from) {
  auto isTracked = [](const Place &place) {
    return (place.object || place.isHeap()) && place.isExact;
  };
  if (!isTracked(to) || !isTracked(from))
    return forget(state, to);
  auto source = entriesUnder(state.memory, from);
  std::vector<std::pair<Place, Value>> parts(source.begin(), source.end());
  write(state, to,
        from.object ? read(state, from)
        : to.object ? loadHeapNumber(from)
                    : Value());
  // On the heap, a number that was stored has left a pointer of no meaning.
  auto isHeapNumber = [&](const Place &part) {
    auto found = heapNumbers.find(part.path);
    return !part.object && to.object && found != heapNumbers.end() &&
           found->second.isKnown() && found->second != 0;
  };
  for (auto &[place, value] : parts)
    if (place.path != from.path && !isHeapNumber(place))
      write(state, {to.object, to.path + place.path.substr(from.path.size())},
            value);
}

void Memory::forgetEscaped(State &state) {
  for (unsigned object : state.escaped)
    if (object && !objects[object].isConstant)
      doubt(state, object);
}

void Memory::forgetAll(State &state) {
  std::set<unsigned> known;
  for (const auto &[place, value] : state.memory)
    known.insert(place.object);
  for (unsigned object : known)
    if (object && !objects[object].isConstant)
      forget(state, {object});
  state.device.forgetNumbers(/*alsoConstants=*/true);
}

void Memory::release(State &state, unsigned first) const {
  state.memory.erase(state.memory.lower_bound({first, "", /*isExact=*/false}),
                     state.memory.end());
  state.escaped.erase(state.escaped.lower_bound(first), state.escaped.end());
}

std::vector<Place> Memory::changes(const State &before,
                                   const State &after) const {
  std::set<Place> changed;
  auto compare = [&](const State &one, const State &other) {
    for (const auto &[place, value] : one.memory) {
      auto same = other.memory.find(place);
      if (!(same != other.memory.end() ? same->second == value
                                       : read(other, place) == value) &&
          (place.isHeap() ||
           !entriesUnder(other.memory, {place.object}).empty()))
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
  // Entries are overwritten one by one, so a field on which both states agree
  // keeps its value even if its aggregate gets a new symbol.
  std::vector<std::pair<Place, Value>> updates;
  Expr path = condition;
  auto choose = [&](const Value &a, const Value &b) {
    if (!path.isKnown())
      path =
          Expr::binary(Expr::Op::NotEqual, Expr::symbol(freshName("path")), 0);
    auto targetsOf = [&](const Value &value) {
      Address address = value.targets();
      return address.empty() ? Address{{freshName("buffer")}} : address;
    };
    Address first = targetsOf(a);
    return Value::handle(host::either(path, first, targetsOf(b)));
  };
  for (const Place &place : changes(one, other)) {
    Value a = read(one, place), b = read(other, place);
    Value either =
        a.kind == Kind::Handle || b.kind == Kind::Handle
            ? choose(a, b)
            : Value(Expr::select(condition, a.integer(), b.integer()));
    // In a report, the variable's name reads better than a long `?:`.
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
    updates.emplace_back(place,
                         either.kind == Kind::Unknown || isAggregate
                             ? freshValue(place, holdsInputs(one, place) &&
                                                     holdsInputs(other, place))
                             : either);
  }
  for (auto &[place, value] : updates)
    one.memory[place] = std::move(value);
  llvm::erase_if(one.facts, [&](const Expr &fact) {
    return !llvm::is_contained(other.facts, fact);
  });

  one.dependsOnDevice |= other.dependsOnDevice;
  one.device.followsChoice |= one.device.lastSteps != other.device.lastSteps;
  one.device.join(other.device);
  one.escaped.merge(other.escaped);
  if (one.lastLaunch != other.lastLaunch)
    one.lastLaunch = nullptr;
  return one;
}

} // namespace kopt::host
