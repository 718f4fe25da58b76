// The host interpreter: what the CUDA runtime answers about block sizes.
//
//   cudaGetDeviceProperties(&device, 0);
//   scale<<<1, device.maxThreadsPerBlock>>>(data);  // 1,024 on every GPU
//
// Only what holds on every supported GPU is filled in. The attribute numbers
// are those of CUDA's driver_types.h, which the driver API shares.
#include "Frontend/Host/HostInterpreter.h"

#include "clang/AST/Attr.h"

namespace kopt::host {

using Op = Expr::Op;

namespace {

struct DeviceLimit {
  int64_t attribute;
  /// The place in a `cudaDeviceProp`.
  const char *path;
  int64_t value;
};

} // namespace

static constexpr int64_t largestBlock = 1024, lanesPerWarp = 32;
static constexpr DeviceLimit limits[] = {
    {1, "maxThreadsPerBlock", largestBlock},
    {2, "maxThreadsDim/0", largestBlock},
    {3, "maxThreadsDim/1", largestBlock},
    {4, "maxThreadsDim/2", 64},
    {10, "warpSize", lanesPerWarp}};

/// The runtime picks a whole number of warps, or else a limit that it was
/// given. `limit` is 0 if the caller gives none.
static void describeBestBlock(State &state, const Expr &size,
                              const clang::FunctionDecl *kernel,
                              const Expr &limit) {
  auto either = [](const Expr &one, const Expr &other) {
    return Expr::binary(Op::Or, one, other);
  };
  state.assume(Expr::binary(Op::Greater, size, 0));
  state.assume(Expr::binary(Op::LessEqual, size, largestBlock));
  state.assume(either(Expr::binary(Op::LessEqual, limit, 0),
                      Expr::binary(Op::LessEqual, size, limit)));
  if (!kernel)
    return;
  Expr isPicked = Expr::binary(
      Op::Equal, Expr::binary(Op::Remainder, size, lanesPerWarp), 0);
  if (limit.constant().value_or(1) % lanesPerWarp != 0)
    isPicked = either(isPicked, Expr::binary(Op::Equal, size, limit));
  if (const auto *bounds = kernel->getAttr<clang::CUDALaunchBoundsAttr>()) {
    const clang::Expr &most = *bounds->getMaxThreads();
    std::optional<llvm::APSInt> value =
        most.isValueDependent()
            ? std::nullopt
            : most.getIntegerConstantExpr(kernel->getASTContext());
    if (!value || value->getLimitedValue() % lanesPerWarp != 0)
      return;
  }
  state.assume(isPicked);
}

void HostInterpreter::queryDevice(const clang::CallExpr &call) {
  const clang::FunctionDecl &callee = *call.getDirectCallee();
  ArrayRef<const clang::Expr *> arguments(call.getArgs(), call.getNumArgs());
  // The call evaluates its arguments again, which is harmless only for those
  // that have no effects.
  SmallVector<Value> values;
  for (const clang::Expr *argument : arguments)
    values.push_back(argument->HasSideEffects(context) ? Value()
                                                       : evaluate(*argument));
  values.resize(std::max<size_t>(values.size(), 5));
  invoke(&callee, call, Place(), arguments, memory.allocate(""));

  StringRef name = callee.getName();
  auto answer = [&](const Place &place, int64_t value) {
    if (place.object && place.isExact)
      memory.write(state, place, Expr(value));
  };
  Place result = values[0].pointee();
  for (const DeviceLimit &limit : limits)
    if (name.starts_with("cudaGetDeviceProperties"))
      answer(result.at(limit.path), limit.value);
    else if (name.ends_with("DeviceGetAttribute") &&
             values[1].integer() == limit.attribute)
      answer(result, limit.value);
  auto sizeAt = [&](const Place &place) {
    return Memory::read(state, place).integer();
  };
  if (name == "cudaFuncGetAttributes")
    describeBestBlock(state, sizeAt(result.at("maxThreadsPerBlock")),
                      values[1].function, /*limit=*/0);
  // The arguments are (grid, block, kernel, sharedBytes, limit).
  if (name.starts_with("cudaOccupancyMaxPotentialBlockSize"))
    describeBestBlock(state, sizeAt(values[1].pointee()), values[2].function,
                      values[4].integer());
}

} // namespace kopt::host
