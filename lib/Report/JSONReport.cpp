// The schema of the JSON report. Fields may be added; none may be renamed.
#include "kernel-opt/Report/Formats.h"

#include "Report/Grouping.h"
#include "Report/JSONStream.h"
#include "kernel-opt/Report/JSONMapping.h"
#include "kernel-opt/Support/JSONFile.h"
#include "kernel-opt/Support/Limits.h"

#include <charconv>
#include <cmath>

namespace kopt {

void JSONWriter::write(double &number) {
  // The shortest text that reads back to the same number.
  std::array<char, 32> buffer{};
  char *end = std::to_chars(buffer.begin(), buffer.end(),
                            std::isfinite(number) ? number : 0)
                  .ptr;
  std::string text(buffer.begin(), end);
  out.rawValue(text.find_first_of(".e") == std::string::npos ? text + ".0"
                                                             : text);
}

template <typename IO>
void mapFields(IO &io, Edit &value) {
  io("location", value.location);
  io("offset_bytes", value.offsetBytes);
  io("text", value.text);
}

template <typename IO>
void mapFields(IO &io, Suppression &value) {
  io("location", value.location);
  io.sparse("reason", value.reason);
}

template <typename IO>
void mapFields(IO &io, Diagnostic &value) {
  io("id", value.id);
  io("severity", value.severity);
  io("message", value.message);
  io("kernel", value.kernel);
  io("location", value.location);
  io("related", value.related);
  io.sparse("archs", value.archs);
  io.sparse("fixes", value.fixes);
  io.sparse("fingerprint", value.fingerprint);
  io.sparse("suppressed", value.suppressed);
  io.sparse("baseline_state", value.baselineState);
  io.sparse("gain", value.gain);
}

template <typename IO>
void mapFields(IO &io, RegisterRange &value) {
  io("low", value.low);
  io("high", value.high);
}

template <typename IO>
void mapFields(IO &io, LiveValue &value) {
  io("name", value.name);
  io("registers", value.registers);
  io.sparse("location", value.location);
}

template <typename IO>
void mapFields(IO &io, PeakPressure &value) {
  io("location", value.location);
  io("registers", value.registers);
  io("values", value.values);
}

template <typename IO>
void mapFields(IO &io, LinePressure &value) {
  io("location", value.location);
  io("registers", value.registers);
}

template <typename IO>
void mapFields(IO &io, SharedAllocation &value) {
  io("name", value.name);
  io("offset_bytes", value.offsetBytes);
  io("bytes", value.bytes);
}

template <typename IO>
void mapFields(IO &io, LocalArray &value) {
  io("name", value.name);
  io("bytes", value.bytes);
  io("reason", value.reason);
  io.sparse("location", value.location);
}

template <typename IO>
void mapFields(IO &io, BufferUse &value) {
  io("name", value.name);
  io("used_bytes", value.usedBytes);
  io("capacity_bytes", value.capacityBytes);
  io.sparse("runtime_bytes", value.runtimeBytes);
}

template <typename IO>
void mapFields(IO &io, Resources &value) {
  io("registers", value.registers);
  io("register_source", value.registerSource);
  io.sparse("registers_are_rough", value.registersAreRough);
  io.sparse("register_note", value.registerNote);
  io.sparse("register_range", value.registerRange);
  io.sparse("register_cap", value.registerCap);
  io("static_shared_bytes", value.staticSharedBytes);
  io("dynamic_shared_bytes", value.dynamicSharedBytes);
  io("uses_dynamic_shared", value.usesDynamicShared);
  io("local_bytes", value.localBytes);
  io("spill_bytes", value.spillBytes);
  io("barriers", value.barriers);
  io.sparse("tensor_columns", value.tensorColumns);
  io.sparse("shared_variables", value.sharedVariables);
  io.sparse("local_arrays", value.localArrays);
  io.sparse("peak_pressure", value.peakPressure);
  io.sparse("buffers", value.buffers);
  io.sparse("line_pressure", value.linePressure);
}

template <typename IO>
void mapFields(IO &io, Limit &value) {
  io("resource", value.resource);
  io("blocks", value.blocks);
}

template <typename IO>
void mapFields(IO &io, Occupancy &value) {
  io("blocks_per_sm", value.blocksPerSM);
  io("warps_per_sm", value.warpsPerSM);
  io("fraction", value.fraction);
  io("limiters", value.limiters);
  io("limits", value.limits);
  io("idle_lanes", value.idleLanes);
  io("allocated_registers_per_block", value.allocatedRegistersPerBlock);
  io("allocated_shared_bytes_per_block", value.allocatedSharedBytesPerBlock);
  io("carve_out_bytes", value.carveOutBytes);
}

template <typename IO>
void mapFields(IO &io, Waves &value) {
  io("sms", value.sms);
  io("blocks_per_wave", value.blocksPerWave);
  io("waves", value.waves);
  io("tail_blocks", value.tailBlocks);
  io("busy_sms", value.busySMs);
  io("busy_share", value.busyShare);
  io("efficiency", value.efficiency);
}

template <typename IO>
void mapFields(IO &io, Advice &value) {
  io("kind", value.kind);
  io("message", value.message);
  io("blocks_per_sm", value.blocksPerSM);
  io("warps_per_sm", value.warpsPerSM);
}

template <typename IO>
void mapFields(IO &io, Headroom &value) {
  io("registers", value.registers);
  io("shared_bytes", value.sharedBytes);
}

template <typename IO>
void mapFields(IO &io, SweepStep &value) {
  io("from", value.from);
  io("to", value.to);
  io("blocks_per_sm", value.blocksPerSM);
  io("warps_per_sm", value.warpsPerSM);
}

template <typename IO>
void mapFields(IO &io, Sweep &value) {
  io("block_size", value.blockSize);
  io("registers", value.registers);
  io("shared_bytes", value.sharedBytes);
}

template <typename IO>
void mapFields(IO &io, Stall &value) {
  io("kind", value.kind);
  io("producer", value.producer);
  io("consumer", value.consumer);
  io("cycles", value.cycles);
  io("loop_carried", value.loopCarried);
}

template <typename IO>
void mapFields(IO &io, Remedy &value) {
  io("kind", value.kind);
  io("message", value.message);
  io("share_of_peak", value.shareOfPeak);
}

template <typename IO>
void mapFields(IO &io, RegionLatency &value) {
  io("location", value.location);
  io("is_loop", value.isLoop);
  io("warps_needed", value.warpsNeeded);
  io("bound", value.bound);
  io("latency_cycles", value.latencyCycles);
  io("bound_cycles", value.boundCycles);
  io("instructions", value.instructions);
  io("loads_in_flight", value.loadsInFlight);
  io("stalls", value.stalls);
}

template <typename IO>
void mapFields(IO &io, Latency &value) {
  io("warps_needed", value.warpsNeeded);
  io("hidden", value.hidden);
  io("warps_to_hide_fully", value.warpsToHideFully);
  io("resident_warps", value.residentWarps);
  io("share_of_peak", value.shareOfPeak);
  io("regions", value.regions);
  io.sparse("remedies", value.remedies);
  io.sparse("assumptions", value.assumptions);
}

template <typename IO>
void mapFields(IO &io, AccessReport &value) {
  io("location", value.location);
  io("space", value.space);
  io("kind", value.kind);
  io.sparse("variable", value.variable);
  io("bytes", value.bytes);
  io.sparse("wavefronts", value.wavefronts);
  io.sparse("conflict_degree", value.conflictDegree);
  io.sparse("sectors", value.sectors);
  io.sparse("wasted_bytes", value.wastedBytes);
  io.sparse("caveat", value.caveat);
}

template <typename IO>
void mapFields(IO &io, IndexForm &value) {
  io("location", value.location);
  io("form", value.form);
  io("grid_stride", value.gridStride);
}

template <typename IO>
void mapFields(IO &io, MemoryReport &value) {
  io("indices", value.indices);
  io("accesses", value.accesses);
}

template <typename IO>
void mapFields(IO &io, ResourceTime &value) {
  io("resource", value.resource);
  io("microseconds", value.microseconds);
}

template <typename IO>
void mapFields(IO &io, Roofline &value) {
  io("flops", value.flops);
  io("bytes", value.bytes);
  io("peak_teraflops", value.peakTeraflops);
  io("peak_gbps", value.peakGBps);
  io("microseconds", value.microseconds);
}

template <typename IO>
void mapFields(IO &io, TimeGain &value) {
  io("kind", value.kind);
  io("message", value.message);
  io.sparse("location", value.location);
  io("microseconds", value.microseconds);
}

template <typename IO>
void mapFields(IO &io, TimeReport &value) {
  io.sparse("microseconds", value.microseconds);
  io("bound", value.bound);
  io.sparse("per", value.per);
  io.sparse("nanoseconds_each", value.nanosecondsEach);
  io("demands", value.demands);
  io.sparse("roofline", value.roofline);
  io.sparse("gains", value.gains);
  io.sparse("baseline_microseconds", value.baselineMicroseconds);
  io.sparse("assumptions", value.assumptions);
}

template <typename IO>
void mapFields(IO &io, NamedExpression &value) {
  io("name", value.name);
  io("value", value.value);
}

template <typename IO>
void mapFields(IO &io, LaunchReport &value) {
  io("block", value.block);
  io("grid", value.grid);
  io("source", value.source);
  io.sparse("location", value.location);
  io.sparse("cluster", value.cluster);
  io("dynamic_shared_bytes", value.dynamicSharedBytes);
  io.sparse("expressions", value.expressions);
  io.sparse("arguments", value.arguments);
  io.sparse("facts", value.facts);
  io.sparse("cooperative", value.cooperative);
  io("occupancy", value.occupancy);
  io.sparse("same_across_range", value.sameAcrossRange);
  io.sparse("waves", value.waves);
  io.sparse("advice", value.advice);
  io.sparse("headroom", value.headroom);
  io.sparse("sweep", value.sweep);
  io.sparse("latency", value.latency);
  io.sparse("memory", value.memory);
  io.sparse("time", value.time);
}

template <typename IO>
void mapFields(IO &io, NamedCount &value) {
  io("name", value.name);
  io("count", value.count);
}

template <typename IO>
void mapFields(IO &io, EngineStats &value) {
  io("engine", value.engine);
  io("steps", value.steps);
  io("counts", value.counts);
}

template <typename IO>
void mapFields(IO &io, SyncReport &value) {
  io("verdict", value.verdict);
  io.sparse("reason", value.reason);
  io.sparse("location", value.location);
  io.sparse("remedy", value.remedy);
  io.sparse("milliseconds", value.milliseconds);
  io("assumptions", value.assumptions);
  io.sparse("shared_proved", value.isSharedProved);
  io.sparse("shared_assumptions", value.sharedAssumptions);
  io.sparse("model", value.model);
  io.sparse("stats", value.stats);
}

template <typename IO>
void mapFields(IO &io, PipeTraffic &value) {
  io("pipe", value.pipe);
  io("bytes", value.bytes);
  io.sparse("has_runtime_bytes", value.hasRuntimeBytes);
}

template <typename IO>
void mapFields(IO &io, PipePair &value) {
  io("first", value.first);
  io("second", value.second);
  io("can_overlap", value.canOverlap);
  io.sparse("serialised_by", value.serialisedBy);
}

template <typename IO>
void mapFields(IO &io, PipeLoop &value) {
  io("location", value.location);
  io("traffic", value.traffic);
  io("pairs", value.pairs);
}

template <typename IO>
void mapFields(IO &io, KernelReport &value) {
  io("name", value.name);
  io("symbol", value.symbol);
  io.sparse("module", value.module);
  io("arch", value.arch);
  io.sparse("gpu", value.gpu);
  io("location", value.location);
  io("resources", value.resources);
  io("launches", value.launches);
  io.sparse("sync", value.sync);
  io.sparse("safety", value.safety);
  io.sparse("figures_from", value.figuresFrom);
  io.sparse("verdicts_from", value.verdictsFrom);
  io.sparse("pipe_loops", value.pipeLoops);
}

template <typename IO>
void mapFields(IO &io, BlockMix &value) {
  io("blocks", value.blocks);
  io("warps", value.warps);
  io("fraction", value.fraction);
}

template <typename IO>
void mapFields(IO &io, CoResidency &value) {
  io("arch", value.arch);
  io("kernels", value.kernels);
  io("threads", value.threads);
  io("mixes", value.mixes);
}

template <typename IO>
void mapFields(IO &io, Report &value) {
  int64_t version = reportVersion;
  io("version", version);
  if constexpr (std::is_same_v<IO, JSONWriter>) {
    std::string release = value.analyzerVersion.empty() ? kopt::version().str()
                                                        : value.analyzerVersion;
    io("analyzer_version", release);
  } else {
    io("analyzer_version", value.analyzerVersion);
  }
  io.sparse("shard", value.shard);
  io("kernels", value.kernels);
  io("diagnostics", value.diagnostics);
  // These follow from the diagnostics, so they are not read back.
  if constexpr (std::is_same_v<IO, JSONWriter>) {
    std::vector<FindingGroup> groups = findGroups(value.diagnostics);
    io.sparse("groups", groups);
  }
  io.sparse("co_residency", value.coResidency);
}

namespace {

/// Walks the same lists of fields as the reader and the writer.
struct LocationWalker {
  template <typename T>
  void operator()(StringRef key, T &value) {
    if constexpr (std::is_same_v<T, Location>) {
      visit(value);
    } else if constexpr (requires { value.has_value(); }) {
      if (value)
        (*this)(key, *value);
    } else if constexpr (requires { value.emplace_back(); }) {
      for (auto &item : value)
        (*this)(key, item);
    } else if constexpr (requires { mapFields(*this, value); }) {
      mapFields(*this, value);
    }
  }

  template <typename T>
  void sparse(StringRef key, T &value) {
    (*this)(key, value);
  }

  llvm::function_ref<void(Location &)> visit;
};

} // namespace

void forEachLocation(Report &report,
                     llvm::function_ref<void(Location &)> visit) {
  LocationWalker{visit}("", report);
}

void writeJSON(const Report &report, llvm::raw_ostream &out) {
  // The lists of fields serve the reader too, but the writer changes nothing.
  JSONWriter(out).write(const_cast<Report &>(report));
  out << "\n";
}

std::string renderJSON(const Report &report) {
  std::string text;
  llvm::raw_string_ostream out(text);
  writeJSON(report, out);
  return text;
}

template <typename Entry>
static Error readEntries(ArrayRef<StringRef> texts,
                         std::vector<Entry> &entries) {
  entries.reserve(texts.size());
  for (StringRef text : texts) {
    Expected<llvm::json::Value> value = parseJSON(text);
    if (!value)
      return value.takeError();
    if (Error error = JSONReader::read(*value, entries.emplace_back()))
      return error;
  }
  return Error::success();
}

Expected<Report> parseReport(StringRef json) {
  // A parsed document takes over ten times the memory of its text, so the long
  // lists are read one entry at a time.
  std::array<std::vector<StringRef>, 2> entries;
  Expected<llvm::json::Value> document =
      parseJSON(takeEntries(json, {"kernels", "diagnostics"}, entries));
  if (!document)
    return document.takeError();
  const llvm::json::Object *object = document->getAsObject();
  std::optional<int64_t> version =
      object ? object->getInteger("version") : std::nullopt;
  if (!version || !object->get("kernels"))
    return makeError("it has no 'version' and 'kernels'");
  if (*version < 1 || *version > reportVersion)
    return makeError("its version is " + Twine(*version) +
                     ", and this release reads version " +
                     Twine(reportVersion));
  Report report;
  if (Error error = JSONReader::read(*document, report))
    return error;
  if (Error error = readEntries(entries[0], report.kernels))
    return error;
  if (Error error = readEntries(entries[1], report.diagnostics))
    return error;
  return report;
}

Expected<Report> readReport(StringRef path) {
  Expected<std::string> text = readFileWithin(path, mostInputBytes);
  if (!text)
    return text.takeError();
  Expected<Report> report = parseReport(*text);
  if (!report)
    return makeError("'" + path + "' is not a kernel-opt report: " +
                     toString(report.takeError()));
  return report;
}

} // namespace kopt
