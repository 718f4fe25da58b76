#include "kernel-opt/Model/HostFacts.h"

#include "kernel-opt/Report/JSONMapping.h"
#include "kernel-opt/Support/JSONFile.h"
#include "kernel-opt/Support/System.h"

namespace kopt {

KernelUses &HostFacts::usesOf(StringRef symbol) {
  auto found = llvm::find_if(
      kernels, [&](const KernelUses &uses) { return uses.symbol == symbol; });
  return found != kernels.end()
             ? *found
             : kernels.emplace_back(KernelUses{symbol.str()});
}

void HostFacts::merge(const HostFacts &other) {
  for (const KernelUses &theirs : other.kernels) {
    KernelUses &mine = usesOf(theirs.symbol);
    llvm::append_range(mine.launches, theirs.launches);
    llvm::append_range(mine.settings.optIns, theirs.settings.optIns);
    mine.settings.incomplete |= theirs.settings.incomplete;
    mine.settings.allowsLargeClusters |= theirs.settings.allowsLargeClusters;
    if (!mine.settings.carveOutPercent)
      mine.settings.carveOutPercent = theirs.settings.carveOutPercent;
  }
  llvm::append_range(calls, other.calls);
  llvm::append_range(exports, other.exports);
}

template <typename IO>
void mapFields(IO &io, Expr &value) {
  std::string text = value.str();
  io("expression", text);
  value = llvm::expectedToOptional(Expr::parse(text)).value_or(Expr());
}

template <typename IO>
void mapFields(IO &io, ExprDim3 &value) {
  io("x", value[0]);
  io("y", value[1]);
  io("z", value[2]);
}

template <typename IO>
void mapFields(IO &io, LaunchArgument &value) {
  io("index", value.index);
  io("name", value.name);
  io("value", value.value);
}

template <typename IO>
void mapFields(IO &io, Launch &value) {
  io("block", value.block);
  io("grid", value.grid);
  io("dynamic_shared_bytes", value.dynamicSharedBytes);
  io("cluster", value.cluster);
  io("location", value.location);
  io("callers", value.callers);
  io("arguments", value.arguments);
  io("facts", value.facts);
  io("cooperative", value.cooperative);
  io("overlaps_previous", value.overlapsPrevious);
  io("checks_shape", value.checksShape);
  io("differs_on_host", value.differsOnHost);
  io("depends_on_device", value.dependsOnDevice);
}

template <typename IO>
void mapFields(IO &io, SharedOptIn &value) {
  io("bytes", value.bytes);
  io("location", value.location);
  io("depends_on_device", value.dependsOnDevice);
}

template <typename IO>
void mapFields(IO &io, KernelUses &value) {
  io("symbol", value.symbol);
  io("launches", value.launches);
  io("opt_ins", value.settings.optIns);
  io("incomplete", value.settings.incomplete);
  io("carve_out_percent", value.settings.carveOutPercent);
  io("allows_large_clusters", value.settings.allowsLargeClusters);
}

template <typename IO>
void mapFields(IO &io, CallValue &value) {
  io("parameter", value.parameter);
  io("path", value.path);
  io("value", value.value);
}

template <typename IO>
void mapFields(IO &io, LauncherCall &value) {
  io("symbol", value.symbol);
  io("values", value.values);
  io("callers", value.callers);
  io("depends_on_device", value.dependsOnDevice);
}

template <typename IO>
void mapFields(IO &io, Export &value) {
  io("symbol", value.symbol);
  io("identifier", value.identifier);
}

template <typename IO>
void mapFields(IO &io, HostFacts &value) {
  io("kernels", value.kernels);
  io("calls", value.calls);
  io("exports", value.exports);
}

Error writeHostFacts(StringRef path, const HostFacts &facts) {
  return writeFile(path, toJSONText(facts));
}

Expected<HostFacts> readHostFacts(StringRef path) {
  Expected<llvm::json::Value> document = readJSONFile(path);
  if (!document)
    return document.takeError();
  HostFacts facts;
  if (Error error = JSONReader::read(*document, facts))
    return error;
  return facts;
}

} // namespace kopt
