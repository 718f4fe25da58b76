// Merges what the host code of several files does with kernels, and stores it
// as JSON. A kernel is often launched in another file than the one that defines
// it, and each file is analysed by a separate process.
#include "kernel-opt/Model/HostFacts.h"

#include "Model/HostValues.h"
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
  // The same code serves the reader, for which `io` has replaced `text`. An
  // expression that does not parse becomes the unknown value.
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

/// A field that is left out when it is null.
template <typename IO, typename T>
static void mapShared(IO &io, StringRef key, std::shared_ptr<const T> &value) {
  std::optional<T> copy = value ? std::optional(*value) : std::nullopt;
  io.sparse(key, copy);
  value = copy ? std::make_shared<T>(std::move(*copy)) : nullptr;
}

template <typename IO>
void mapFields(IO &io, HostValue &value) {
  io("parameter", value.slot.parameter);
  io.sparse("variable", value.slot.variable);
  io.sparse("offset_bytes", value.slot.offsetBytes);
  io("bytes", value.bytes);
  io("value", value.value);
  io.sparse("is_pointer", value.isPointer);
  io.sparse("buffer", value.buffer);
}

template <typename IO>
void mapFields(IO &io, HostAllocation &value) {
  io("parameter", value.slot.parameter);
  io.sparse("variable", value.slot.variable);
  io.sparse("slot_offset_bytes", value.slot.offsetBytes);
  io("bytes", value.bytes);
  io("offset_bytes", value.offsetBytes);
  io("condition", value.condition);
  io("location", value.location);
}

template <typename IO>
void mapFields(IO &io, HostOverflow &value) {
  io("parameter", value.parameter);
  io("note", value.note);
}

template <typename IO>
void mapFields(IO &io, DeviceStep &value) {
  io.sparse("kernel", value.kernel);
  mapShared(io, "launch", value.launch);
  io.sparse("pointers", value.pointers);
  io("bytes", value.bytes);
  io.sparse("non_zeros", value.nonZeros);
  io.sparse("is_unseen", value.isUnseen);
  io.sparse("follows_choice", value.followsChoice);
  io.sparse("before", value.before);
}

template <typename IO>
void mapFields(IO &io, LaunchHistory &value) {
  io("steps", value.steps);
}

template <typename IO>
void mapFields(IO &io, ArgumentCase &value) {
  io.sparse("arguments", value.arguments);
  io.sparse("facts", value.facts);
  io.sparse("values", value.values);
  io.sparse("histories", value.histories);
  io.sparse("is_doubtful", value.isDoubtful);
  io.sparse("reads_exported_global", value.readsExportedGlobal);
  io.sparse("lost_block_axes", value.lostBlockAxes);
  io.sparse("lost_grid_axes", value.lostGridAxes);
  io.sparse("likely_facts", value.likelyFacts);
  io.sparse("likely_values", value.likelyValues);
  io.sparse("merged", value.merged);
  io.sparse("allocations", value.allocations);
  io.sparse("overflows", value.overflows);
  io.sparse("lost_symbols", value.lostSymbols);
}

template <typename IO>
void mapFields(IO &io, HostValues &value) {
  io("cases", value.cases);
  io.sparse("unmerged", value.unmerged);
  io("has_all_unmerged", value.hasAllUnmerged);
}

template <typename IO>
void mapFields(IO &io, PreviousLaunch &value) {
  io("symbol", value.symbol);
  io("launch", value.launch);
  io("stream", value.stream);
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
  io("is_unread", value.isUnread);
  io("checks_shape", value.checksShape);
  io("differs_on_host", value.differsOnHost);
  io("depends_on_device", value.dependsOnDevice);
  io.sparse("buffers", value.buffers);
  mapShared(io, "previous", value.previous);
  mapShared(io, "host_values", value.hostValues);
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
