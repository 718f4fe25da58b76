// The field names and attribute numbers are those of CUDA's driver_types.h.
#include "Frontend/Host/LaunchConfig.h"

#include "clang/AST/Decl.h"

namespace kopt::host {

// Values of cudaLaunchAttributeID.
static constexpr int64_t cooperativeAttribute = 2;
static constexpr int64_t clusterAttribute = 4;
static constexpr int64_t programmaticSerializationAttribute = 6;

ExprDim3 readExtents(const State &state, const Place &place) {
  auto extent = [&](StringRef axis) {
    return Memory::read(state, place.at(axis)).integer();
  };
  return {extent("x"), extent("y"), extent("z")};
}

/// The least and the most that `count` can be, if it is a choice of constants.
static std::pair<int64_t, int64_t> boundsOf(const Expr &count) {
  if (!count.is(Expr::Op::Select))
    return {count.constant().value_or(0), count.constant().value_or(INT64_MAX)};
  auto one = boundsOf(count.operands()[1]),
       other = boundsOf(count.operands()[2]);
  return {std::min(one.first, other.first), std::max(one.second, other.second)};
}

Launch readGraphNode(const State &state, const Place &parameters) {
  Launch launch;
  launch.grid = readExtents(state, parameters.at("gridDim"));
  launch.block = readExtents(state, parameters.at("blockDim"));
  launch.dynamicSharedBytes =
      Memory::read(state, parameters.at("sharedMemBytes")).integer();
  launch.cluster = ExprDim3();
  return launch;
}

Launch readConfiguration(const State &state, const Place &configuration) {
  constexpr int64_t mostAttributes = 16;
  Launch launch;
  launch.grid = readExtents(state, configuration.at("gridDim"));
  launch.block = readExtents(state, configuration.at("blockDim"));
  launch.dynamicSharedBytes =
      Memory::read(state, configuration.at("dynamicSmemBytes")).integer();
  auto [leastCount, count] = boundsOf(state.simplify(
      Memory::read(state, configuration.at("numAttrs")).integer()));
  Place first = Memory::read(state, configuration.at("attrs")).pointee();
  // `attrs` points at the start of an array, or at a single attribute.
  bool isArray = first.path.ends_with("0/");
  bool hasUnread = count > (isArray ? mostAttributes : 1);
  for (int64_t position = 0;
       position < std::min(count, isArray ? mostAttributes : 1); ++position) {
    Place attribute =
        isArray
            ? Place{first.object, first.path.substr(0, first.path.size() - 2),
                    first.isExact}
                  .at(Twine(position))
            : first;
    Expr id = Memory::read(state, attribute.at("id")).integer();
    if (!id.constant() ||
        ((id == clusterAttribute || id == cooperativeAttribute) &&
         position >= leastCount))
      hasUnread = true;
    else if (id == clusterAttribute)
      launch.cluster = readExtents(state, attribute.at("val").at("clusterDim"));
    else if (id == programmaticSerializationAttribute)
      launch.overlapsPrevious =
          Memory::read(state, attribute.at("val").at(
                                  "programmaticStreamSerializationAllowed"))
              .integer() != 0;
    else if (id == cooperativeAttribute)
      launch.cooperative =
          Memory::read(state, attribute.at("val").at("cooperative"))
              .integer() != 0;
  }
  if (hasUnread && !launch.cluster)
    launch.cluster = ExprDim3();
  return launch;
}

std::vector<Value> readArgumentArray(const State &state, const Place &first,
                                     const clang::FunctionDecl *kernel) {
  std::vector<Value> arguments;
  if (first.path != "0/" || !kernel)
    return arguments;
  for (auto [position, parameter] : llvm::enumerate(kernel->parameters())) {
    Value address =
        Memory::read(state, Place{first.object}.at(Twine(position)));
    arguments.push_back(parameter->getType()->isRecordType()
                            ? address
                            : Memory::read(state, address.pointee()));
  }
  return arguments;
}

} // namespace kopt::host
