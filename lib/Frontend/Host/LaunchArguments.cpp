#include "Frontend/Host/LaunchArguments.h"

#include "clang/AST/Decl.h"
#include "llvm/ADT/StringSet.h"

namespace kopt::host {

using Op = Expr::Op;

static bool isVariable(StringRef buffer) {
  return buffer.starts_with(HostValue::variableMark);
}

/// Adds what is known to lie in the device's variables, and behind the pointer
/// parameters among `scalars`.
static void addContents(std::vector<Scalar> &scalars,
                        const DeviceState &device) {
  std::vector<Scalar> added;
  auto add = [&](const DeviceState::Contents &contents, HostSlot slot,
                 int64_t start) {
    for (HostValue value : contents.values) {
      slot.offsetBytes = value.slot.offsetBytes.value_or(0) - start;
      value.slot = slot;
      added.push_back({value, value.isPointer
                                  ? Address{{value.buffer, value.value}}
                                  : Address()});
    }
  };
  for (const auto &[buffer, contents] : device.contents)
    if (isVariable(buffer))
      add(*contents, {-1, buffer.substr(1)}, 0);
  for (const Scalar &scalar : scalars) {
    const Target *target = soleTarget(scalar.address);
    if (!target || scalar.value.slot.offsetBytes || isVariable(target->buffer))
      continue;
    auto contents = device.contents.find(target->buffer);
    if (std::optional<int64_t> start = target->offsetBytes.constant();
        contents != device.contents.end() && start && llvm::isInt<48>(*start))
      add(*contents->second, scalar.value.slot, *start);
  }
  llvm::append_range(scalars, added);
}

/// The numbers among `scalars` that say more than that they have some value.
static std::vector<HostValue> findNumbers(ArrayRef<Scalar> scalars,
                                          const Launch &launch,
                                          const State &state,
                                          const Memory &memory) {
  llvm::StringMap<unsigned> uses;
  auto count = [&](const Expr &value) {
    value.mentions([&](StringRef name) { return ++uses[name] == 0; });
  };
  llvm::for_each(launch.grid, count);
  llvm::for_each(launch.block, count);
  llvm::StringMap<unsigned> sizes = uses;
  llvm::for_each(state.facts, count);
  count(launch.dynamicSharedBytes);
  for (const Scalar &scalar : scalars) {
    count(scalar.value.value);
    for (const Target &target : scalar.address) {
      count(target.offsetBytes);
      count(target.bytes);
    }
  }
  std::vector<HostValue> numbers;
  for (const Scalar &scalar : scalars) {
    HostValue number = scalar.value;
    const Expr &value = scalar.value.value;
    // What the launch's size is made of does not overflow. Another `unsigned`
    // may be a mask, whose top bit makes it negative to the verifier.
    bool wraps = scalar.mayHaveTopBit && !value.mentions([&](StringRef name) {
      return sizes.contains(name);
    });
    if (wraps)
      number.value = Expr::select(
          Expr::binary(Op::Greater, value, INT32_MAX),
          Expr::binary(Op::Subtract, value, int64_t{1} << 32), value);
    if (!number.isPointer && (wraps || !scalar.isArgument) &&
        !(value.is(Op::Symbol) && uses.lookup(value.name()) < 2 &&
          !memory.likelyValueOf(value.name()).isKnown()))
      numbers.push_back(std::move(number));
  }
  return numbers;
}

static std::vector<HostAllocation> findAllocations(ArrayRef<Scalar> scalars) {
  std::vector<HostAllocation> found;
  for (const Scalar &scalar : scalars) {
    if (llvm::none_of(scalar.address, [](const Target &target) {
          return static_cast<bool>(target.allocation);
        }))
      continue;
    for (const Target &target : scalar.address)
      if (!target.buffer.empty())
        found.push_back({scalar.value.slot, target.bytes, target.offsetBytes,
                         target.isDoubtful ? Expr() : target.condition,
                         target.allocation});
  }
  return found;
}

/// The case in which `pointers` lead to `targets`.
static ArgumentCase caseOf(ArrayRef<const Scalar *> pointers,
                           ArrayRef<Target> targets) {
  ArgumentCase result;
  for (auto [pointer, target] : llvm::zip(pointers, targets)) {
    auto isFellow = [&](const Target &each) {
      return each.buffer == target.buffer;
    };
    if (target.buffer.empty() ||
        (!isVariable(target.buffer) && llvm::count_if(targets, isFellow) == 1))
      continue;
    HostValue &value = result.values.emplace_back(withTarget(*pointer, target));
    if (const Target *first = llvm::find_if(targets, isFellow);
        !isVariable(target.buffer)) {
      value.buffer = std::to_string(first - targets.begin());
      value.value = first == &target
                        ? Expr(0)
                        : difference(target.offsetBytes, first->offsetBytes);
    }
    if (target.condition != 1 &&
        !llvm::is_contained(result.facts, target.condition))
      result.facts.push_back(target.condition);
    result.isDoubtful |= target.isDoubtful || !target.condition.isKnown() ||
                         !value.value.isKnown() ||
                         value.value.mentions([](StringRef name) {
                           return name.starts_with(movingOffsetName);
                         });
  }
  // Two conditions may exclude each other in a way that was not followed.
  result.isDoubtful |= result.facts.size() > 1;
  llvm::erase_if(result.facts,
                 [](const Expr &fact) { return !fact.isKnown(); });
  return result;
}

/// For each way in which the pointers may overlap, a case with no numbers.
static std::vector<ArgumentCase> findOverlaps(ArrayRef<Scalar> scalars,
                                              const State &state) {
  constexpr size_t mostCombinations = 256, mostCases = 16;
  llvm::StringMap<unsigned> users;
  for (const Scalar &scalar : scalars) {
    llvm::StringSet<> own;
    for (const Target &target : scalar.address)
      users[target.buffer] += own.insert(target.buffer).second;
  }
  std::vector<const Scalar *> pointers;
  std::vector<Address> addresses;
  for (const Scalar &scalar : scalars)
    if (llvm::any_of(scalar.address, [&](const Target &target) {
          return isVariable(target.buffer) ||
                 (!target.buffer.empty() && users[target.buffer] > 1);
        })) {
      pointers.push_back(&scalar);
      addresses.push_back(scalar.address);
    }
  auto choices = combinations(addresses, state.facts, mostCombinations);
  std::vector<ArgumentCase> cases;
  for (const std::vector<Target> &targets :
       choices ? *choices : std::vector<std::vector<Target>>()) {
    ArgumentCase next = caseOf(pointers, targets);
    auto same = llvm::find_if(cases, [&](const ArgumentCase &old) {
      return old.values == next.values;
    });
    if (same == cases.end()) {
      cases.push_back(std::move(next));
      continue;
    }
    auto allOf = [](ArrayRef<Expr> facts) {
      Expr all = 1;
      for (const Expr &fact : facts)
        all = Expr::binary(Op::And, all, fact);
      return all;
    };
    Expr any = Expr::binary(Op::Or, allOf(same->facts), allOf(next.facts));
    same->facts.assign(any.isKnown() && !any.constant() ? 1 : 0, any);
    same->isDoubtful |= next.isDoubtful || !any.isKnown();
  }
  if (choices && cases.size() <= mostCases)
    return cases.empty() ? std::vector<ArgumentCase>(1) : cases;
  // With too many choices, the pointers are anywhere in one buffer.
  return {caseOf(pointers, std::vector<Target>(pointers.size(), {"any", {}}))};
}

/// Notes which of the launch's symbols are lost, and their likely values.
static void describeLosses(ArgumentCase &result, const Launch &launch,
                           const State &state, const Memory &memory) {
  auto addLikely = [&](const Expr &value) {
    value.mentions([&](StringRef name) {
      if (memory.isLost(name) && !llvm::is_contained(result.lostSymbols, name))
        result.lostSymbols.push_back(name.str());
      Expr fact = Expr::binary(Op::Equal, Expr::symbol(name),
                               memory.likelyValueOf(name));
      if (fact.isKnown() && state.simplify(fact) != 0 &&
          !llvm::is_contained(result.likelyFacts, fact))
        result.likelyFacts.push_back(fact);
      return false;
    });
  };
  auto findLost = [&](const ExprDim3 &extents, std::vector<int64_t> &axes) {
    for (auto [axis, extent] : llvm::enumerate(extents)) {
      addLikely(extent);
      if (extent.is(Op::Symbol) && memory.isLost(extent.name()) &&
          memory.likelyValueOf(extent.name()) != 1)
        axes.push_back(static_cast<int64_t>(axis));
    }
  };
  findLost(launch.block, result.lostBlockAxes);
  // A grid's extent that stands by itself is not taken to be 1 in any case.
  if (launch.grid[2].name().ends_with(".z"))
    findLost(launch.grid, result.lostGridAxes);
  llvm::for_each(launch.grid, addLikely);
  addLikely(launch.dynamicSharedBytes);
  for (const LaunchArgument &argument : launch.arguments)
    addLikely(argument.value);
  for (const HostValue &value : result.values)
    addLikely(value.value);
  for (const HostAllocation &buffer : result.allocations)
    addLikely(buffer.bytes);
  for (const auto &[buffer, contents] : state.device.contents)
    if (isVariable(buffer))
      for (HostValue value : contents->likely) {
        value.slot.variable = buffer.substr(1);
        result.likelyValues.push_back(std::move(value));
      }
}

DeviceStep readArguments(Launch &launch, const clang::FunctionDecl &kernel,
                         ArrayRef<Value> arguments, const State &state,
                         const Memory &memory) {
  const clang::ASTContext &context = kernel.getASTContext();
  std::vector<Scalar> scalars;
  for (auto [position, parameter, value] :
       llvm::enumerate(kernel.parameters().take_front(arguments.size()),
                       arguments.take_front(kernel.getNumParams()))) {
    auto index = static_cast<int64_t>(position);
    clang::QualType type = parameter->getType();
    size_t first = scalars.size();
    if (type->isRecordType())
      addScalarsAt(scalars, {index, "", 0}, state, value.pointee(), type,
                   context);
    else
      addScalar(scalars, {index}, value, type, context);
    bool isKnown = scalars.size() > first;
    if (type->isIntegralOrEnumerationType()) {
      launch.arguments.push_back({index,
                                  parameter->getIdentifier()
                                      ? parameter->getName().str()
                                      : "arg" + std::to_string(position),
                                  value.signedBits()});
      if (isKnown)
        scalars.back().isArgument = true;
    } else if (type->isPointerType()) {
      const Target *target =
          isKnown ? soleTarget(scalars.back().address) : nullptr;
      launch.buffers.push_back({index});
      if (target && target->offsetBytes.isKnown())
        launch.buffers.back() = {index,
                                 target->buffer.empty() ? "0" : target->buffer,
                                 target->offsetBytes};
    }
  }
  addContents(scalars, state.device);

  DeviceStep step;
  std::vector<HostValue> common = findNumbers(scalars, launch, state, memory);
  for (const Scalar &scalar : scalars)
    for (const Target &target : scalar.address)
      if (!target.buffer.empty())
        step.pointers.push_back(withTarget(scalar, target));
      else if (scalar.address.size() == 1)
        common.push_back(withTarget(scalar, target));
  HostValues values{findOverlaps(scalars, state)};
  for (ArgumentCase &each : values.cases) {
    llvm::append_range(each.values, common);
    each.allocations = findAllocations(scalars);
    describeLosses(each, launch, state, memory);
    if (const ArgumentCase *given = soleCaseOf(launch))
      each.overflows = given->overflows;
  }
  launch.hostValues = std::make_shared<HostValues>(std::move(values));
  step.launch = std::make_shared<Launch>(launch);
  return step;
}

} // namespace kopt::host
