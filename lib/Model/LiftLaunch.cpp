// The launch as terms: ids, extents, arguments and the facts between them.
#include "Lifter.h"

#include "llvm/IR/InstIterator.h"

namespace kopt {

using namespace llvm;

bool hasThreadCount(const Instruction &barrier) {
  return barrier.getOperand(2) != ConstantInt::get(barrier.getType(), 0);
}

LaunchUse findLaunchUse(const Function &kernel) {
  LaunchUse use;
  bool countsThreads = false;
  for (const Instruction &instruction : instructions(kernel)) {
    std::optional<Primitive> primitive = primitiveOf(instruction);
    countsThreads |=
        primitive == Primitive::PhaseArrive ||
        (primitive == Primitive::Barrier && hasThreadCount(instruction));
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
    use.blockAxes[operand(1)] |= which == BlockId || which == ClusterRank;
    use.usesCluster |= which == ClusterRank || which == ClusterSize;
  }
  // Arrivals tell how large the block is, even if no thread asks who it is.
  if (countsThreads && !is_contained(use.threadAxes, true))
    use.threadAxes[0] = true;
  return use;
}

namespace {

class LaunchLifter {
public:
  LaunchLifter(SyncModel &model, const Kernel &kernel, const Launch &launch)
      : model(model), pool(model.pool), kernel(kernel), launch(launch) {}

  std::vector<Term> lift(ArrayRef<Expr> assumptions) {
    liftShape();
    std::vector<Term> parameters;
    for (const Argument &parameter : model.kernel.args())
      parameters.push_back(liftParameter(parameter));
    StringMap<const Value *> byBuffer;
    for (const LaunchArgument &buffer : launch.buffers)
      if (!buffer.name.empty() && buffer.name != "0" &&
          static_cast<size_t>(buffer.index) < parameters.size())
        if (auto [first, isNew] = byBuffer.try_emplace(
                buffer.name, model.kernel.getArg(buffer.index));
            !isNew)
          model.aliases[model.kernel.getArg(buffer.index)] = first->second;
    for (const Expr &fact : launch.facts)
      if (!is_contained(assumptions, fact))
        model.facts.push_back(translate(fact, /*namesParameters=*/false));
    for (const Expr &fact : assumptions) {
      if (!fact.mentions([&](StringRef name) {
            return kernelNames.contains(name) || hostNames.contains(name);
          }))
        continue;
      model.facts.push_back(translate(fact, /*namesParameters=*/true));
      model.assumptions.insert(fact.str());
    }
    return parameters;
  }

private:
  Term translate(const Expr &expression, bool namesParameters) {
    using Op = Expr::Op;
    if (std::optional<int64_t> constant = expression.constant())
      return pool.number(*constant);
    if (expression.is(Op::Symbol)) {
      if (Term own = kernelNames.lookup(expression.name());
          own && namesParameters)
        return own;
      Term &variable = hostNames[expression.name()];
      if (!variable)
        model.hostVariables.push_back(
            variable =
                pool.variable({expression.name().str(), {}, OnArgument}));
      return variable;
    }
    if (!expression.isKnown())
      return pool.variable({"?", {}, OnArgument});
    Terms in;
    for (const Expr &operand : expression.operands())
      in.push_back(translate(operand, namesParameters));
    Term a = in[0], b = in[1];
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
    return select(a, b, in[2]);
  }

  /// A constant, or else a variable that a fact ties to the host's expression.
  Term liftGiven(const Expr &given, Symbol symbol) {
    std::string name = symbol.name;
    Term term = given.constant() ? pool.number(*given.constant())
                                 : pool.variable(std::move(symbol));
    if (given.isKnown() && !given.constant())
      model.facts.push_back(equal(term, translate(given, false)));
    return kernelNames[name] = term;
  }

  Term liftExtent(Expr given, bool isRead, const std::string &name,
                  int64_t most) {
    if (!given.constant() && !isRead && !model.isStrict) {
      given = 1;
      model.assumptions.insert(
          "a grid or block dimension that the kernel never reads is 1");
    }
    return liftGiven(given, {name, {1, most}, OnExtent});
  }

  Term liftId(const std::string &name, Term extent, unsigned dependence,
              Terms &variables) {
    Term id = pool.variable({name, {0, extent->range.high - 1}, dependence});
    if (!id.constant())
      variables.push_back(id);
    model.threadFacts.push_back(less(id, extent));
    return id;
  }

  void liftShape() {
    constexpr int64_t mostBlocks[] = {INT32_MAX, 65535, 65535}, deepest = 64;
    LaunchUse use = findLaunchUse(model.kernel);
    int64_t mostThreads = kernel.bounds.mostThreads().value_or(1024);
    model.clusterSize =
        (launch.cluster ? toConstants(*launch.cluster) : kernel.bounds.cluster)
            .value_or(Dim3());
    for (auto [axis, letter] : enumerate(axisNames)) {
      std::string suffix{'.', letter};
      model.blockSize[axis] = liftExtent(
          launch.block[axis], use.threadAxes[axis], "blockDim" + suffix,
          axis == 2 ? std::min(deepest, mostThreads) : mostThreads);
      model.threadId[axis] = liftId("threadIdx" + suffix, model.blockSize[axis],
                                    OnThread, model.threadVariables);
      int64_t together = model.clusterSize[axis];
      Term blocks = model.gridSize[axis] = liftExtent(
          launch.grid[axis],
          (use.blockAxes[axis] && model.readsBlockId[axis]) || together > 1,
          "gridDim" + suffix, mostBlocks[axis]);
      if (!blocks.constant())
        model.facts.push_back(equal(floorMod(blocks, together), 0));
      model.clusterRank[axis] = liftId("rank" + suffix, pool.number(together),
                                       OnBlock, model.blockVariables);
      model.blockId[axis] = liftId("blockIdx" + suffix,
                                   floorDiv(blocks + (together - 1), together),
                                   OnBlock, model.blockVariables) *
                                together +
                            model.clusterRank[axis];
    }
    auto [width, height, depth] = model.blockSize;
    model.facts.push_back(lessEqual(width * height * depth, mostThreads));
    model.threadNumber =
        model.threadId[0] +
        (model.threadId[1] + model.threadId[2] * height) * width;
    model.remoteUnit = pool.variable({"remote", {}, OnBase});
  }

  /// Null for anything but an integer.
  Term liftParameter(const Argument &parameter) {
    unsigned index = parameter.getArgNo();
    if (!parameter.getType()->isIntegerTy() ||
        parameter.getType()->getIntegerBitWidth() > 64)
      return {};
    unsigned bits = parameter.getType()->getIntegerBitWidth();
    Expr given;
    for (const LaunchArgument &argument : launch.arguments)
      if (argument.index == index)
        given = argument.value;
    if (given.constant())
      given = bits == 1 ? *given.constant() != 0
                        : SignExtend64(*given.constant(), bits);
    // A narrow type may not hold the host's value.
    else if (bits < 32)
      given = {};
    const std::string &name = kernel.parameterNames[index];
    Term term = liftGiven(given, {name, Interval::ofSigned(bits), OnArgument});
    if (!kernel.parameters)
      kernelNames.try_emplace("arg" + std::to_string(index), term);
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
                             const Launch &launch, ArrayRef<Expr> assumptions) {
  return LaunchLifter(model, kernel, launch).lift(assumptions);
}

} // namespace kopt
