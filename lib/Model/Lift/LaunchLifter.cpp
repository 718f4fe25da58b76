#include "Model/Lift/LaunchLifter.h"

#include "Model/Assumptions.h"
#include "Model/HostValues.h"
#include "Model/Lift/GivenValues.h"
#include "Model/Lift/IntegerArithmetic.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"

namespace kopt {

using namespace llvm;

LaunchUse findLaunchUse(const Function &kernel) {
  LaunchUse use;
  bool countsThreads = false;
  for (const Instruction &instruction : instructions(kernel)) {
    std::optional<Primitive> primitive = primitiveOf(instruction);
    countsThreads |=
        primitive == Primitive::MbarrierArrive ||
        (primitive == Primitive::Barrier && lift::hasThreadCount(instruction));
    use.usesCluster |= primitive == Primitive::MapRank ||
                       primitive == Primitive::ClusterArrive;
    if (primitive != Primitive::Register)
      continue;
    auto operand = [&](unsigned index) {
      return cast<ConstantInt>(instruction.getOperand(index))->getZExtValue();
    };
    auto which = static_cast<SpecialRegister>(operand(0));
    using enum SpecialRegister;
    use.threadAxes[operand(1)] |= which == ThreadId || which == Lane;
    // Blocks that take tickets count each other, and may never read their ids.
    // The other two extents are read by any code that flattens a grid.
    use.blockAxes[operand(1)] |= which == BlockId || which == ClusterRank ||
                                 (which == GridSize && operand(1) == 0);
    use.usesCluster |= which == ClusterRank || which == ClusterSize;
  }
  // A kernel that counts arrivals depends on the size of its block, even if it
  // never reads a thread id.
  if (countsThreads && !is_contained(use.threadAxes, true))
    use.threadAxes[0] = true;
  return use;
}

namespace lift {

bool hasThreadCount(const Instruction &barrier) {
  assert(primitiveOf(barrier) == Primitive::Barrier && "not a block barrier");
  return barrier.getOperand(2) != ConstantInt::get(barrier.getType(), 0);
}

bool isLeftOpen(const Launch &launch, bool isOfGrid, unsigned axis) {
  if (const ArgumentCase *own = soleCaseOf(launch);
      own &&
      is_contained(isOfGrid ? own->lostGridAxes : own->lostBlockAxes, axis))
    return false;
  const ExprDim3 &extents = isOfGrid ? launch.grid : launch.block;
  // The host interpreter names the members of an unknown `grid` as `grid.x`.
  StringRef name = extents[axis].name(), last = extents[2].name();
  return !extents[axis].isKnown() ||
         (last.ends_with(".z") &&
          name == last.drop_back().str() + axisNames[axis] &&
          none_of(launch.facts, [&](const Expr &fact) {
            return fact.mentions([&](StringRef each) { return each == name; });
          }));
}

/// Portable host code gets the warp's size from a query that was not followed.
static bool namesWarpSize(StringRef symbol) {
  StringRef name = symbol.substr(symbol.rfind('.') + 1).split('\'').first;
  return name == "warp_size" || name == "warpSize";
}

namespace {

class LaunchLifter {
public:
  LaunchLifter(SyncModel &model, const Kernel &kernel, const Launch &launch)
      : model(model), pool(model.pool), kernel(kernel), launch(launch) {}

  std::vector<Term> lift(ArrayRef<Expr> assumptions, bool liftsSizes) {
    liftShape();
    liftHostValues(model, launch, [&](const Expr &value) {
      return translate(value, /*namesParameters=*/false);
    });
    if (liftsSizes)
      liftSizes();
    std::vector<Term> parameters;
    for (const Argument &parameter : model.kernel.args())
      parameters.push_back(liftParameter(parameter));
    liftTilingMembers();
    for (const Expr &fact : launch.facts)
      if (!is_contained(assumptions, fact))
        model.facts.push_back(translate(fact, /*namesParameters=*/false));
    for (const Expr &fact : assumptions) {
      if (StringRef name = fact.is(Expr::Op::Symbol) ? fact.name() : "";
          name.consume_front("distinct(")) {
        model.distinctArrays.insert(name.drop_back().str());
        continue;
      }
      if (liftElementFact(fact))
        continue;
      // The user's assumptions are for all kernels, so some are not about this.
      if (!fact.mentions([&](StringRef name) {
            return kernelNames.contains(name) || hostNames.contains(name);
          }))
        continue;
      model.facts.push_back(translate(fact, /*namesParameters=*/true));
      relyOn(model, Assumption::UserFact, fact.str());
      noteClearedTopBits(model.facts.back());
    }
    replaceConstantTilingMembers();
    return parameters;
  }

private:
  void liftSizes() {
    auto known = [&](const Expr &value) {
      return value.isKnown() ? translate(value, /*namesParameters=*/false)
                             : Term();
    };
    model.given->dynamicSharedBytes = known(launch.dynamicSharedBytes);
    if (const ArgumentCase *own = soleCaseOf(launch))
      for (const HostAllocation &each : own->allocations)
        model.given->allocations.push_back(
            {each.slot, known(each.bytes), known(each.offsetBytes),
             known(each.condition), each.location});
  }

  /// The host fills in tiling data in place of arguments, so each integer there
  /// is treated like one.
  void liftTilingMembers() {
    for (const TilingMember &member : kernel.tilingMembers) {
      unsigned bits = CHAR_BIT * member.bytes;
      Term term = model.given->tilingMembers[{
          model.kernel.getArg(member.parameter), member.offsetBytes, bits}] =
          pool.variable({member.name, Interval::ofSigned(bits), OnArgument});
      kernelNames[member.name] = asWritten(term, bits, member.isUnsigned);
    }
  }

  /// Terms are signed, so `flags > 0` also leaves out the largest values of a
  /// wide unsigned member.
  void noteClearedTopBits(Term fact) {
    for (const TilingMember &member : kernel.tilingMembers)
      if (Term term = kernelNames.lookup(member.name);
          member.isUnsigned && term.is(Term::Kind::Apply) &&
          mentions(fact, term) &&
          !substitute(fact, term, pool.number(term->range.high)).isFalse())
        // An Ascend model is never strict, so this is granted.
        std::ignore = assume(model, Assumption::TopBitIsClear, member.name);
  }

  /// A value that the user gives makes the products that it is in linear.
  void replaceConstantTilingMembers() {
    for (Term fact : conjunctsOf(allOf(pool, model.facts)))
      for (Term &member : make_second_range(model.given->tilingMembers))
        if (fact.is(Term::Kind::Zero) &&
            (member - fact->operands[0]).constant())
          member = member - fact->operands[0];
  }

  /// The value of an input as the source and the user's facts see it. Terms are
  /// signed, and of a wide unsigned input the top bit is taken to be clear.
  Term asWritten(Term term, unsigned bits, bool isUnsigned) {
    return isUnsigned && bits < 32
               ? model.given->unsignedValues[term] = asUnsigned(term, bits)
               : term;
  }

  /// Returns whether `fact` is about the elements of an array. One about
  /// several arrays is left out.
  bool liftElementFact(const Expr &fact) {
    std::set<StringRef> names;
    fact.mentions([&](StringRef name) {
      if (name.ends_with("[]"))
        names.insert(name);
      return false;
    });
    if (names.size() == 1) {
      StringRef name = *names.begin();
      Term element = kernelNames[name] =
          pool.variable({name.str(), {}, OnProbe});
      model.given->elementFacts.push_back(
          {name.drop_back(2).str(), fact.str(), element,
           translate(fact, /*namesParameters=*/true)});
    }
    return !names.empty();
  }

  /// A name is that of a host variable. With `namesParameters`, the kernel's
  /// parameters and extents come first.
  Term translate(const Expr &expression, bool namesParameters) {
    using Op = Expr::Op;
    if (std::optional<int64_t> constant = expression.constant())
      return pool.number(*constant);
    if (expression.is(Op::Symbol)) {
      if (Term own = kernelNames.lookup(expression.name());
          own && namesParameters)
        return own;
      if (namesWarpSize(expression.name()) &&
          assume(model, Assumption::HostWarpSizeIs32))
        return pool.number(warpSize);
      Term &variable = hostNames[expression.name()];
      if (!variable)
        model.hostVariables.push_back(
            variable =
                pool.variable({expression.name().str(), {}, OnArgument}));
      return variable;
    }
    if (!expression.isKnown())
      return pool.variable({"?", {}, OnArgument});
    Terms operands;
    for (const Expr &operand : expression.operands())
      operands.push_back(translate(operand, namesParameters));
    Term a = operands[0], b = operands[1];
    const std::pair<Op, std::function<Term()>> cases[] = {
        {Op::Add, [&] { return a + b; }},
        {Op::Subtract, [&] { return a - b; }},
        {Op::Multiply, [&] { return a * b; }},
        {Op::Divide, [&] { return truncatedDiv(a, b); }},
        {Op::Remainder, [&] { return truncatedRem(a, b); }},
        {Op::ShiftLeft, [&] { return a * pow2(b); }},
        {Op::ShiftRight, [&] { return floorDiv(a, pow2(b)); }},
        {Op::BitAnd, [&] { return bitAnd(a, b); }},
        {Op::BitOr, [&] { return bitOr(a, b); }},
        {Op::BitXor, [&] { return bitXor(a, b); }},
        {Op::Less, [&] { return less(a, b); }},
        {Op::LessEqual, [&] { return lessEqual(a, b); }},
        {Op::Greater, [&] { return less(b, a); }},
        {Op::GreaterEqual, [&] { return lessEqual(b, a); }},
        {Op::Equal, [&] { return equal(a, b); }},
        {Op::NotEqual, [&] { return ~equal(a, b); }},
        {Op::And, [&] { return a & b; }},
        {Op::Or, [&] { return a | b; }},
        {Op::Min, [&] { return select(less(a, b), a, b); }},
        {Op::Max, [&] { return select(less(a, b), b, a); }}};
    for (const auto &[op, build] : cases)
      if (expression.is(op))
        return build();
    assert(expression.is(Op::Select) && "every other operator has a case");
    return select(a, b, operands[2]);
  }

  /// A constant, or else a variable that a fact ties to the host's expression.
  Term liftGiven(const Expr &given, Symbol symbol) {
    std::string name = symbol.name;
    Term term = given.constant() ? pool.number(*given.constant())
                                 : pool.variable(std::move(symbol));
    if (given.isKnown() && !given.constant())
      model.facts.push_back(
          equal(term, translate(given, /*namesParameters=*/false)));
    return kernelNames[name] = term;
  }

  Term liftExtent(bool isOfGrid, unsigned axis, bool isRead,
                  const std::string &name, int64_t most) {
    Expr given = (isOfGrid ? launch.grid : launch.block)[axis];
    if (!isRead && isLeftOpen(launch, isOfGrid, axis) &&
        assume(model, Assumption::UnreadExtentIsOne))
      given = 1;
    // The grid is mostly divided by the block's size, which is then known to be
    // positive, and needs no cases for its sign.
    if (given.is(Expr::Op::Symbol) && !isOfGrid &&
        !namesWarpSize(given.name()) && !hostNames.contains(given.name()))
      model.hostVariables.push_back(
          hostNames[given.name()] =
              pool.variable({given.name().str(), {1, most}, OnArgument}));
    return liftGiven(given, {name, {1, most}, OnExtent});
  }

  /// Adds the id to `variables`, unless it can only be 0.
  Term liftId(const std::string &name, Term extent, unsigned dependence,
              Terms &variables) {
    Term id = pool.variable({name, {0, extent->range.high - 1}, dependence});
    if (!id.constant())
      variables.push_back(id);
    model.threadFacts.push_back(less(id, extent));
    return id;
  }

  void liftShape() {
    constexpr int64_t mostBlocks[] = {INT32_MAX, 65535, 65535};
    constexpr int64_t mostThreadsInBlock = 1024, mostThreadsInZ = 64;
    LaunchUse use = findLaunchUse(model.kernel);
    int64_t mostThreads =
        kernel.bounds.mostThreads().value_or(mostThreadsInBlock);
    model.clusterSize =
        (launch.cluster ? toConstants(*launch.cluster) : kernel.bounds.cluster)
            .value_or(Dim3());
    for (auto [axis, letter] : enumerate(axisNames)) {
      std::string suffix{'.', letter};
      model.blockSize[axis] = liftExtent(
          /*isOfGrid=*/false, axis, use.threadAxes[axis], "blockDim" + suffix,
          axis == 2 ? std::min(mostThreadsInZ, mostThreads) : mostThreads);
      model.threadId[axis] = liftId("threadIdx" + suffix, model.blockSize[axis],
                                    OnThread, model.threadVariables);
      int64_t clusterSize = model.clusterSize[axis];
      Term blocks = model.gridSize[axis] = liftExtent(
          /*isOfGrid=*/true, axis,
          (use.blockAxes[axis] && model.readsBlockId[axis]) || clusterSize > 1,
          "gridDim" + suffix, mostBlocks[axis]);
      if (!blocks.constant())
        model.facts.push_back(equal(floorMod(blocks, clusterSize), 0));
      // A block's id is made of its cluster's number and its rank in that.
      model.clusterRank[axis] =
          liftId("rank" + suffix, pool.number(clusterSize), OnBlock,
                 model.blockVariables);
      model.blockId[axis] =
          liftId("blockIdx" + suffix,
                 floorDiv(blocks + (clusterSize - 1), clusterSize), OnBlock,
                 model.blockVariables) *
              clusterSize +
          model.clusterRank[axis];
    }
    auto [width, height, depth] = model.blockSize;
    model.facts.push_back(lessEqual(width * height * depth, mostThreads));
    model.threadNumber =
        model.threadId[0] +
        (model.threadId[1] + model.threadId[2] * height) * width;
    model.remoteUnit = pool.variable({"remote", {}, OnBase});
  }

  /// Null for anything but an integer, or a float that is constant.
  Term liftParameter(const Argument &parameter) {
    unsigned index = parameter.getArgNo();
    const GivenValues::Entry *entry = model.given->find(parameter);
    if (parameter.getType()->isFloatingPointTy() && entry &&
        entry->term.constant()) {
      model.inputs.push_back({kernel.parameterNames[index], entry->term, index,
                              std::nullopt,
                              static_cast<unsigned>(entry->bytes)});
      return entry->term;
    }
    if (!parameter.getType()->isIntegerTy() ||
        parameter.getType()->getIntegerBitWidth() > 64)
      return {};
    unsigned bits = parameter.getType()->getIntegerBitWidth();
    Expr given;
    for (const LaunchArgument &argument : launch.arguments)
      if (argument.index == index)
        given = argument.value;
    if (given.constant()) {
      given = bits == 1 ? *given.constant() != 0
                        : SignExtend64(*given.constant(), bits);
    } else if (bits == 1) {
      given = Expr::binary(Expr::Op::NotEqual, given, 0);
    } else if (bits < 32 || entry) {
      // A narrow type may not hold the host's value. An unsigned one that may
      // have its top bit set has an entry with the signed value of its bits.
      given = {};
    }
    const std::string &name = kernel.parameterNames[index];
    Term term = liftGiven(given, {name, Interval::ofSigned(bits), OnArgument});
    if (entry && !term.constant())
      model.facts.push_back(equal(term, entry->term));
    Term written = kernelNames[name] =
        asWritten(term, bits, parameter.hasZExtAttr());
    if (!kernel.isMLIR())
      kernelNames.try_emplace("arg" + std::to_string(index), written);
    model.inputs.push_back({name, term, index, std::nullopt, (bits + 7) / 8});
    return term;
  }

  SyncModel &model;
  TermPool &pool;
  const Kernel &kernel;
  const Launch &launch;
  StringMap<Term> kernelNames, hostNames;
};

} // namespace

std::vector<Term> liftLaunch(SyncModel &model, const Kernel &kernel,
                             const Launch &launch, ArrayRef<Expr> assumptions,
                             bool liftsSizes) {
  return LaunchLifter(model, kernel, launch).lift(assumptions, liftsSizes);
}

} // namespace lift
} // namespace kopt
