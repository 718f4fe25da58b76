#include "Import/PTX/LaunchFile.h"

#include "Model/HostValues.h"
#include "kernel-opt/Report/JSONMapping.h"
#include "kernel-opt/Support/JSONFile.h"
#include "kernel-opt/Support/Text.h"

namespace kopt {

template <typename IO>
void mapFields(IO &io, GivenArgument &value) {
  io("name", value.name);
  io("value", value.value);
  io("real", value.real);
  io("buffer", value.buffer);
  io("offset_bytes", value.offsetBytes);
  io("buffer_bytes", value.bufferBytes);
}

template <typename IO>
void mapFields(IO &io, GivenLaunch &value) {
  io("kernel", value.kernel);
  io("block", value.block);
  io("grid", value.grid);
  io("cluster", value.cluster);
  io("dynamic_shared_bytes", value.dynamicSharedBytes);
  io("cooperative", value.cooperative);
  io("location", value.location);
  io("arguments", value.arguments);
}

template <typename IO>
void mapFields(IO &io, LaunchFile &value) {
  io("launches", value.launches);
}

/// A misspelt field would leave a fact out, and no one would notice.
template <typename Entry>
static Error checkFields(const llvm::json::Value &json) {
  Strings known;
  auto list = [&](StringRef key, auto &) { known.push_back(key.str()); };
  Entry entry;
  mapFields(list, entry);
  for (const auto &[key, value] : *json.getAsObject())
    if (!llvm::is_contained(known, key.str()))
      return makeError("unknown field '" + printable(key) + "'" +
                       suggestion(key, known));
  return Error::success();
}

static Error checkLaunch(const GivenLaunch &launch,
                         const llvm::json::Value &json) {
  if (Error error = checkFields<GivenLaunch>(json))
    return error;
  if (const llvm::json::Array *arguments =
          json.getAsObject()->getArray("arguments"))
    for (const llvm::json::Value &argument : *arguments)
      if (Error error = checkFields<GivenArgument>(argument))
        return error;
  for (const std::optional<Dim3> &dim :
       {launch.block, launch.grid, launch.cluster})
    if (dim && llvm::any_of(dim->extents, [](int64_t extent) {
          return extent < 1 || extent > UINT32_MAX;
        }))
      return makeError("an extent must be from 1 to " + grouped(UINT32_MAX));
  constexpr unsigned addressBits = 56;
  if (!llvm::isUInt<31>(launch.dynamicSharedBytes.value_or(0)) ||
      llvm::any_of(launch.arguments, [](const GivenArgument &argument) {
        return !llvm::isUInt<addressBits>(argument.bufferBytes.value_or(0)) ||
               !llvm::isInt<addressBits>(argument.offsetBytes);
      }))
    return makeError("a size in bytes is negative or too large");
  return Error::success();
}

Expected<LaunchFile> LaunchFile::read(StringRef path) {
  LaunchFile file{path.str()};
  if (path.empty())
    return file;
  Expected<llvm::json::Value> document = readJSONFile(path);
  if (!document)
    return document.takeError();
  auto inFile = [&](Error error) {
    return makeError("in '" + path + "': " + toString(std::move(error)));
  };
  if (Error error = JSONReader::read(*document, file))
    return inFile(std::move(error));
  const llvm::json::Array *entries =
      document->getAsObject()->getArray("launches");
  if (!entries)
    return inFile(makeError("it has no list 'launches'"));
  for (auto [launch, json] : llvm::zip(file.launches, *entries))
    if (Error error = checkLaunch(launch, json))
      return inFile(std::move(error));
  return file;
}

static bool isFor(const GivenLaunch &launch, StringRef symbol) {
  return launch.kernel == symbol ||
         launch.kernel == StringRef(displayName(symbol)).split("[abi:v").first;
}

bool LaunchFile::isPointer(StringRef symbol, unsigned index) const {
  return llvm::any_of(launches, [&](const GivenLaunch &launch) {
    return index < launch.arguments.size() &&
           !launch.arguments[index].buffer.empty() && isFor(launch, symbol);
  });
}

static Error addArgument(const GivenArgument &given,
                         const llvm::Argument &parameter, StringRef name,
                         Launch &launch, ArgumentCase &values) {
  llvm::Type *type = parameter.getType();
  HostSlot slot{parameter.getArgNo()};
  bool isPointer = type->isPointerTy() && !parameter.hasByValAttr();
  auto misfit = [&](StringRef what) {
    return makeError("argument " + Twine(slot.parameter) + " is " + what +
                     ", which does not fit its parameter");
  };
  if (!given.buffer.empty()) {
    if (!isPointer)
      return misfit("a buffer");
    // The prefix keeps a name from being read as that of a device variable.
    values.values.push_back(
        {slot, 8, given.offsetBytes, /*isPointer=*/true, "#" + given.buffer});
    if (given.bufferBytes)
      values.allocations.push_back(
          {slot, *given.bufferBytes, given.offsetBytes, 1, launch.location});
    return Error::success();
  }
  if (!given.value && !given.real)
    return Error::success();
  if (isPointer) {
    // Any other address says nothing of its buffer.
    if (given.value == 0)
      values.values.push_back({slot, 8, 0, /*isPointer=*/true});
    return given.real ? misfit("a real number") : Error::success();
  }
  unsigned bits = type->getScalarSizeInBits();
  if (bits == 0 || bits > 64 || (given.real && bits < 32))
    return misfit("a number");
  int64_t number = given.value.value_or(0);
  if (given.real || type->isFloatingPointTy()) {
    double real = given.real.value_or(static_cast<double>(number));
    number = bits == 64 ? llvm::bit_cast<int64_t>(real)
                        : llvm::bit_cast<int32_t>(static_cast<float>(real));
  }
  if (!llvm::isIntN(bits, number) && !llvm::isUIntN(bits, number))
    return misfit(grouped(number));
  number = llvm::SignExtend64(number, bits);
  if (type->isFloatingPointTy())
    values.values.push_back({slot, bits / 8, number});
  else
    launch.arguments.push_back({slot.parameter, name.str(), number});
  return Error::success();
}

static Error completeLaunch(const GivenLaunch &given, Kernel &kernel,
                            const llvm::Function &function, Launch &launch) {
  if (given.arguments.size() > function.arg_size())
    return makeError("the kernel has only " +
                     counted(function.arg_size(), "parameter"));
  launch.source = LaunchSource::Host;
  if (given.block)
    launch.block = toExprs(*given.block);
  if (given.grid)
    launch.grid = toExprs(*given.grid);
  if (given.cluster)
    launch.cluster = toExprs(*given.cluster);
  if (given.dynamicSharedBytes)
    launch.dynamicSharedBytes = *given.dynamicSharedBytes;
  launch.cooperative |= given.cooperative;
  launch.optsIn = true;
  kernel.parameterNames.resize(function.arg_size());
  launch.arguments.clear();
  ArgumentCase values;
  for (auto [argument, parameter, name] :
       llvm::zip(given.arguments, function.args(), kernel.parameterNames)) {
    if (name.empty())
      name = !argument.name.empty() ? argument.name
             : parameter.hasName()
                 ? parameter.getName().str()
                 : "arg" + std::to_string(parameter.getArgNo());
    if (Error error = addArgument(argument, parameter, name, launch, values))
      return error;
  }
  // A pointer with a buffer of its own is not listed.
  std::vector<HostValue> all = values.values;
  llvm::erase_if(values.values, [&](const HostValue &value) {
    return !value.buffer.empty() &&
           llvm::count_if(all, [&](const HostValue &other) {
             return other.buffer == value.buffer;
           }) == 1;
  });
  launch.hostValues = std::make_shared<HostValues>(HostValues{{values}});
  return Error::success();
}

Error LaunchFile::applyTo(llvm::MutableArrayRef<DeviceModule> devices) const {
  std::vector<bool> isUsed(launches.size());
  Strings names;
  for (DeviceModule &device : devices)
    for (Kernel &kernel : device.kernels) {
      names.push_back(kernel.name);
      std::vector<Launch> own;
      for (auto [index, given] : llvm::enumerate(launches)) {
        if (!isFor(given, kernel.symbol))
          continue;
        isUsed[index] = true;
        Launch &launch = own.emplace_back(
            kernel.launches.empty() ? Launch() : kernel.launches.front());
        launch.location = given.location ? given.location : Location{path};
        if (Error error = completeLaunch(
                given, kernel, *device.module->getFunction(kernel.symbol),
                launch))
          return makeError("in '" + path + "', for '" + kernel.name +
                           "': " + toString(std::move(error)));
      }
      if (!own.empty())
        kernel.launches = std::move(own);
    }
  for (auto [index, given] : llvm::enumerate(launches))
    if (!isUsed[index])
      return makeError("in '" + path + "': the input has no kernel '" +
                       printable(given.kernel) + "'" +
                       suggestion(given.kernel, names));
  return Error::success();
}

} // namespace kopt
