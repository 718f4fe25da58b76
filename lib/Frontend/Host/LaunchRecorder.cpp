// Keeps of each launch its shape, its arguments, and the
// part of the path condition that bears on them.
#include "Frontend/Host/LaunchRecorder.h"

#include "clang/AST/Decl.h"

namespace kopt::host {

using clang::FunctionDecl;
using Op = Expr::Op;

// Values of cudaFuncAttribute in CUDA's driver_types.h.
static constexpr int64_t maxDynamicSharedAttribute = 8;
static constexpr int64_t carveOutAttribute = 9;
static constexpr int64_t largeClusterAttribute = 14;

static constexpr int64_t mostThreadsPerBlock = 1024;

/// Turns a launch whose block width is `c ? 128 : 256` into two launches, one
/// under `c` and one under `!c`. If either width is invalid the choice stays,
/// since a constant would be reported as a fault although that side may never
/// be taken.
static void splitOnBlockChoice(const Launch &launch,
                               std::vector<Launch> &launches,
                               unsigned depth = 0) {
  constexpr unsigned deepest = 3;
  const Expr &width = launch.block[0];
  auto isPlausible = [](const Expr &side) {
    return side.constant().value_or(1) >= 1 &&
           side.constant().value_or(1) <= mostThreadsPerBlock;
  };
  if (depth == deepest || !width.is(Op::Select) ||
      !llvm::all_of(width.operands().drop_front(), isPlausible)) {
    launches.push_back(launch);
    return;
  }
  Expr condition = width.operands()[0];
  for (bool holds : {true, false}) {
    Launch side = launch;
    side.transform([&](const Expr &value) {
      return value.rewrite([&](const Expr &part) {
        return part == condition ? Expr(holds) : Expr();
      });
    });
    side.facts.push_back(holds ? condition : condition.negated());
    splitOnBlockChoice(side, launches, depth + 1);
  }
}

/// A name for the value of a stream, or "" if it has none. Equal
/// names mean equal values, but different names do not mean different values.
static std::string identityOf(const Value &value) {
  return value.kind == Value::Kind::Named || value.kind == Value::Kind::Handle
             ? value.name
         : value.integer().isKnown() ? value.integer().str()
                                     : "";
}

void linkToPreviousLaunch(State &state, Launch &launch, const Value &stream) {
  std::shared_ptr<const PreviousLaunch> previous =
      std::exchange(state.lastLaunch, nullptr);
  if (launch.overlapsPrevious && previous &&
      (previous->symbol.empty() ||
       (!previous->stream.empty() && previous->stream == identityOf(stream))))
    launch.previous = std::move(previous);
}

/// The facts that name one of `symbols`, or a symbol of another such fact.
static std::vector<Expr> factsAbout(std::set<std::string> symbols,
                                    ArrayRef<Expr> facts) {
  auto isRelated = [&](const Expr &fact) {
    return fact.mentions(
        [&](StringRef name) { return symbols.contains(name.str()); });
  };
  for (size_t known = 0; std::exchange(known, symbols.size()) < symbols.size();)
    for (const Expr &fact : llvm::make_filter_range(facts, isRelated))
      fact.mentions(
          [&](StringRef name) { return symbols.emplace(name), false; });
  std::vector<Expr> related;
  llvm::copy_if(facts, std::back_inserter(related), isRelated);
  return related;
}

/// Ends a chain of dependent launches that has grown long. The kernel before
/// its last link then counts as not known.
static void limitChain(Launch &launch) {
  constexpr unsigned longestChain = 16;
  unsigned length = 0;
  for (const Launch *link = &launch; link->previous;
       link = &link->previous->launch)
    ++length;
  if (length > longestChain) {
    auto shortened = std::make_shared<PreviousLaunch>(*launch.previous);
    shortened->launch.previous = nullptr;
    launch.previous = std::move(shortened);
  }
}

void LaunchRecorder::addLaunch(State &state, const FunctionDecl &kernel,
                               Launch launch, const Value &stream) {
  assert(state.isReachable && "dead code launches nothing");
  expandBlockChoice(launch, state.facts);
  std::set<std::string> symbols;
  launch.transform([&](const Expr &value) {
    Expr result = state.simplify(value);
    result.mentions(
        [&](StringRef name) { return symbols.emplace(name), false; });
    return result;
  });
  launch.facts = factsAbout(std::move(symbols), state.facts);
  launch.dependsOnDevice = state.dependsOnDevice;
  // The host may compare a constant size with a limit of the device, as in `if
  // (threads <= device.maxThreadsPerBlock)`.
  auto isExtent = [&](const Expr &value) {
    std::optional<Dim3> block = toConstants(launch.block);
    return value.constant() > 1 && ((block && value == block->count()) ||
                                    llvm::is_contained(launch.block, value) ||
                                    llvm::is_contained(launch.grid, value));
  };
  launch.checksShape =
      state.dependsOnDevice && llvm::any_of(state.facts, [&](const Expr &fact) {
        return llvm::any_of(fact.operands(), isExtent);
      });
  auto last = std::make_shared<PreviousLaunch>(
      PreviousLaunch{symbolOf(kernel), launch, identityOf(stream)});
  limitChain(last->launch);
  state.lastLaunch = std::move(last);
  splitOnBlockChoice(launch, facts.usesOf(symbolOf(kernel)).launches);
}

void LaunchRecorder::addUnreadLaunch(const FunctionDecl &kernel,
                                     const Location &location) {
  Launch &launch = facts.usesOf(symbolOf(kernel)).launches.emplace_back();
  launch.isUnread = true;
  launch.location = location;
  markSettingsIncomplete(kernel);
}

void LaunchRecorder::addAttribute(const State &state,
                                  const FunctionDecl *kernel,
                                  std::optional<int64_t> attribute,
                                  const Expr &value, const Location &location) {
  if (!kernel) {
    configuresUnknownKernel = true;
    return;
  }
  KernelSettings &settings = facts.usesOf(symbolOf(*kernel)).settings;
  settings.incomplete |= !attribute;
  settings.allowsLargeClusters |= attribute == largeClusterAttribute;
  if (attribute == maxDynamicSharedAttribute)
    settings.optIns.push_back({value, location, state.dependsOnDevice});
  if (int64_t percent = value.constant().value_or(-1);
      attribute == carveOutAttribute && percent >= 0 && percent <= 100)
    settings.carveOutPercent = percent;
}

/// Adds the pointers inside `arguments` that lead into one buffer.
static void addSharedBuffers(LauncherCall &call, const State &state,
                             ArrayRef<Place> arguments) {
  std::map<std::string, std::vector<CallValue>> byBuffer;
  for (auto [position, place] : llvm::enumerate(arguments))
    for (const auto &[part, value] : state.memory)
      if (const Target *target = soleTarget(value.address);
          target && place.object && part.object == place.object &&
          place.isExact && part.path.starts_with(place.path))
        byBuffer[target->buffer].push_back(
            {static_cast<int64_t>(position),
             part.path.substr(place.path.size()) + sharedBufferMark +
                 target->buffer,
             state.simplify(target->offsetBytes)});
  for (const std::vector<CallValue> &values : llvm::make_second_range(byBuffer))
    if (values.size() > 1)
      llvm::append_range(call.values, values);
}

void LaunchRecorder::addForeignCall(const State &state,
                                    const FunctionDecl &callee,
                                    ArrayRef<Place> arguments,
                                    std::vector<Note> callers) {
  LauncherCall call{
      symbolOf(callee), {}, std::move(callers), state.dependsOnDevice};
  for (auto [position, place] : llvm::enumerate(arguments))
    for (const auto &[part, value] : state.memory)
      if (part.object == place.object && place.isExact &&
          part.path.starts_with(place.path) &&
          value.kind == Value::Kind::Number && value.integer().isKnown())
        call.values.push_back({static_cast<int64_t>(position),
                               part.path.substr(place.path.size()),
                               state.simplify(value.integer())});
  addSharedBuffers(call, state, arguments);
  facts.calls.push_back(std::move(call));
}

void LaunchRecorder::addExport(const FunctionDecl &function) {
  facts.exports.push_back({symbolOf(function), function.getName().str()});
}

void LaunchRecorder::markSettingsIncomplete(const FunctionDecl &kernel) {
  facts.usesOf(symbolOf(kernel)).settings.incomplete = true;
}

/// Whether two launches may overlap the same launch on the same buffers, or
/// neither overlaps any.
static bool overlapAlike(const Launch &a, const Launch &b) {
  if (!a.overlapsPrevious || !b.overlapsPrevious)
    return a.overlapsPrevious == b.overlapsPrevious;
  if (!a.previous || !b.previous)
    return a.previous == b.previous;
  auto haveSameBuffers = [](const Launch &one, const Launch &other) {
    return llvm::equal(one.buffers, other.buffers,
                       [](const LaunchArgument &p, const LaunchArgument &q) {
                         return p.name == q.name && p.value == q.value;
                       });
  };
  const Launch &x = a.previous->launch, &y = b.previous->launch;
  return a.previous->symbol == b.previous->symbol && haveSameBuffers(a, b) &&
         haveSameBuffers(x, y) && x.grid == y.grid && x.block == y.block &&
         haveSameHostValues(x, y) &&
         llvm::equal(x.arguments, y.arguments,
                     [](const LaunchArgument &p, const LaunchArgument &q) {
                       return p.value == q.value;
                     });
}

/// Merges the launches that have the same location and shape. The result has
/// the integer arguments and facts that they share, and cases for the rest.
static void mergeRepeats(std::vector<Launch> &launches) {
  std::vector<Launch> distinct;
  for (Launch &launch : launches) {
    auto same = llvm::find_if(distinct, [&](const Launch &old) {
      return old.location == launch.location && old.block == launch.block &&
             old.grid == launch.grid && old.isUnread == launch.isUnread &&
             old.dynamicSharedBytes == launch.dynamicSharedBytes &&
             old.cluster == launch.cluster &&
             old.cooperative == launch.cooperative && overlapAlike(old, launch);
    });
    if (same == distinct.end()) {
      distinct.push_back(std::move(launch));
      continue;
    }
    mergeHostValues(*same, launch);
    for (auto [mine, theirs] : llvm::zip(same->buffers, launch.buffers))
      if (mine.name != theirs.name || mine.value != theirs.value)
        mine.name.clear();
    llvm::erase_if(same->arguments, [&](const LaunchArgument &mine) {
      return llvm::none_of(launch.arguments, [&](const LaunchArgument &theirs) {
        return mine.index == theirs.index && mine.value == theirs.value;
      });
    });
    llvm::erase_if(same->facts, [&](const Expr &fact) {
      return !llvm::is_contained(launch.facts, fact);
    });
    same->dependsOnDevice &= launch.dependsOnDevice;
    same->checksShape &= launch.checksShape;
  }
  launches = std::move(distinct);
}

HostFacts LaunchRecorder::finish() {
  for (KernelUses &uses : facts.kernels) {
    uses.settings.incomplete |= configuresUnknownKernel;
    mergeRepeats(uses.launches);
  }
  return std::move(facts);
}

} // namespace kopt::host
