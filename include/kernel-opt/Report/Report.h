// Findings as plain data. docs/report.md describes the JSON form of each field.
#pragma once

#include "kernel-opt/Target/CoResidency.h"

namespace kopt {

struct Location {
  std::string file;
  int64_t line = 0;
  int64_t column = 0;

  explicit operator bool() const { return !file.empty(); }
#ifdef __cpp_impl_three_way_comparison
  auto operator<=>(const Location &) const = default;
#else
  bool operator==(const Location &other) const {
    return file == other.file && line == other.line && column == other.column;
  }
  bool operator!=(const Location &other) const { return !(*this == other); }
#endif
  /// "a.cu:12:3", without the parts that are unknown.
  std::string str() const;
};

enum class Severity { Remark, Warning, Error };

struct Note {
  std::string message;
  Location location;

#ifdef __cpp_impl_three_way_comparison
  auto operator<=>(const Note &) const = default;
#endif
};

/// Text to insert into a source file.
struct Edit {
  Location location;
  int64_t offsetBytes = 0;
  std::string text;

#ifdef __cpp_impl_three_way_comparison
  bool operator==(const Edit &) const = default;
#endif
};

/// A NOLINT comment.
struct Suppression {
  Location location;
  /// The rest of the comment.
  std::string reason;
};

enum class BaselineState { New, Unchanged };

struct Diagnostic {
  std::string id;
  Severity severity = Severity::Remark;
  std::string message;
  std::string kernel;
  Location location;
  std::vector<Note> related;
  /// The targets on which it was found.
  Strings archs;
  /// The edits that repair the whole kernel, in the order of the text.
  std::vector<Edit> fixes;
  /// Identifies the finding in a baseline, even after its line or file has
  /// moved.
  std::string fingerprint;
  std::optional<Suppression> suppressed;
  /// Absent if there is no baseline.
  std::optional<BaselineState> baselineState;
  /// Of a performance finding: the share of the launch's predicted time that
  /// following it would save.
  std::optional<double> gain;

  /// An accepted finding stays in the report, but is not printed and fails
  /// nothing.
  bool isAccepted() const {
    return suppressed || baselineState == BaselineState::Unchanged;
  }
};

enum class RegisterSource { Estimate, Ptxas, Option };

struct RegisterRange {
  int64_t low = 0;
  int64_t high = 0;
};

struct LiveValue {
  std::string name;
  int64_t registers = 0;
  Location location;
};

/// The point of a kernel at which the most registers are live.
struct PeakPressure {
  Location location;
  int64_t registers = 0;
  std::vector<LiveValue> values;
};

/// The most registers that are live on one line.
struct LinePressure {
  Location location;
  int64_t registers = 0;
};

struct SharedAllocation {
  std::string name;
  int64_t offsetBytes = 0;
  int64_t bytes = 0;
};

struct LocalArray {
  std::string name;
  int64_t bytes = 0;
  /// Why it cannot live in registers, and where.
  std::string reason;
  Location location;
};

/// One of an Ascend core's on-chip memories.
struct BufferUse {
  std::string name;
  /// Without the allocations whose size only a run knows.
  int64_t usedBytes = 0;
  int64_t capacityBytes = 0;
  /// The size of those allocations, as an expression; empty if there are none.
  std::string runtimeBytes;
};

struct Resources {
  int64_t registers = 0;
  RegisterSource registerSource = RegisterSource::Estimate;
  /// What else a reader should know about the count.
  std::string registerNote;
  std::optional<RegisterRange> registerRange;
  /// The most registers that bounds or flags allow, if below the target's.
  std::optional<int64_t> registerCap;
  int64_t staticSharedBytes = 0;
  /// The most that any launch is known to ask for.
  int64_t dynamicSharedBytes = 0;
  bool usesDynamicShared = false;
  /// The stack frame of a thread, spills included.
  int64_t localBytes = 0;
  int64_t spillBytes = 0;
  int64_t barriers = 0;
  std::vector<SharedAllocation> sharedVariables;
  std::vector<LocalArray> localArrays;
  std::optional<PeakPressure> peakPressure;
  /// An Ascend kernel has only these, and no launches.
  std::vector<BufferUse> buffers;
  /// Only with the `sweep` option.
  std::vector<LinePressure> linePressure;
  /// The kernel could not be lowered, so `registers` is a guess from liveness
  /// on its MLIR. No budget, baseline or launch check fails on such a figure.
  bool registersAreRough = false;
  /// Of Blackwell's tensor memory, for each block.
  int64_t tensorColumns = 0;
};

/// A change, and the occupancy that it would give.
struct Advice {
  std::string kind;
  std::string message;
  int64_t blocksPerSM = 0;
  int64_t warpsPerSM = 0;
};

/// What a kernel can add before it loses a block.
struct Headroom {
  int64_t registers = 0;
  int64_t sharedBytes = 0;
};

/// The values from `from` to `to` all give this occupancy.
struct SweepStep {
  int64_t from = 0;
  int64_t to = 0;
  int64_t blocksPerSM = 0;
  int64_t warpsPerSM = 0;
};

struct Sweep {
  std::vector<SweepStep> blockSize;
  std::vector<SweepStep> registers;
  std::vector<SweepStep> sharedBytes;
};

/// Cycles that a warp waits at `consumer` for the result of `producer`.
struct Stall {
  std::string kind;
  Location producer;
  Location consumer;
  int64_t cycles = 0;
  /// Whether the chain runs from one iteration to the next.
  bool loopCarried = false;
};

struct Remedy {
  std::string kind;
  std::string message;
  double shareOfPeak = 0;
};

/// A hot loop, or the whole of a kernel without one.
struct RegionLatency {
  Location location;
  bool isLoop = false;
  int64_t warpsNeeded = 0;
  /// The throughput limit that enough warps would reach.
  std::string bound;
  /// For one pass of one warp: the cycles that it takes alone, and the cycles
  /// for which it occupies the resource `bound`.
  double latencyCycles = 0;
  double boundCycles = 0;
  int64_t instructions = 0;
  /// The most global loads that a warp has in flight.
  int64_t loadsInFlight = 0;
  std::vector<Stall> stalls;
};

struct Latency {
  int64_t warpsNeeded = 0;
  bool hidden = true;
  int64_t warpsToHideFully = 0;
  int64_t residentWarps = 0;
  double shareOfPeak = 1;
  /// Those that take a tenth of the kernel's time or more, the hottest first.
  std::vector<RegionLatency> regions;
  std::vector<Remedy> remedies;
  Strings assumptions;
};

/// What one warp's request at one instruction costs.
struct AccessReport {
  Location location;
  std::string space;
  std::string kind;
  std::string variable;
  int64_t bytes = 0;
  /// For shared memory: the passes through the banks, and the factor by which
  /// that exceeds the conflict-free number.
  std::optional<int64_t> wavefronts;
  std::optional<int64_t> conflictDegree;
  /// Global: 32-byte sectors touched, and the bytes in them that no lane uses.
  std::optional<int64_t> sectors;
  std::optional<int64_t> wastedBytes;
  /// Why the figures are missing, or are only the best case.
  std::string caveat;
};

struct IndexForm {
  Location location;
  /// Such as "2-D grid of 1-D blocks".
  std::string form;
  bool gridStride = false;
};

struct MemoryReport {
  std::vector<IndexForm> indices;
  std::vector<AccessReport> accesses;
};

/// How long a launch would take if nothing but one resource held it up.
struct ResourceTime {
  std::string resource;
  double microseconds = 0;
};

/// A launch's arithmetic and traffic, beside the card's peaks for them.
struct Roofline {
  double flops = 0;
  /// The bytes that must cross the memory bus, each counted once.
  double bytes = 0;
  double peakTeraflops = 0;
  double peakGBps = 0;
  /// The time that those peaks would allow.
  double microseconds = 0;
};

/// A change, and the time that the launch would take after it.
struct TimeGain {
  std::string kind;
  std::string message;
  Location location;
  double microseconds = 0;
};

/// The predicted time of one launch, with cold caches.
struct TimeReport {
  /// Absent if the grid or a trip count is open.
  std::optional<double> microseconds;
  /// The resource that the launch waits for most, or "latency".
  std::string bound;
  /// If sizes are open: what the other figures are for, such as "block", and
  /// the time that one more of those adds.
  std::string per;
  std::optional<double> nanosecondsEach;
  /// The busiest first.
  std::vector<ResourceTime> demands;
  std::optional<Roofline> roofline;
  /// The largest gain first.
  std::vector<TimeGain> gains;
  std::optional<double> baselineMicroseconds;
  Strings assumptions;
};

enum class LaunchSource { Host, Attribute, Option, Suggested };

struct NamedExpression {
  std::string name;
  std::string value;
};

struct LaunchReport {
  Dim3 block;
  std::optional<Dim3> grid;
  /// Where `block` comes from.
  LaunchSource source = LaunchSource::Suggested;
  Location location;
  std::optional<Dim3> cluster;
  /// Absent if only the running program knows it; 0 is then assumed.
  std::optional<int64_t> dynamicSharedBytes;
  /// "block", "grid" and "dynamic_shared_bytes", where they are not constant.
  std::vector<NamedExpression> expressions;
  std::vector<NamedExpression> arguments;
  /// What holds whenever the host reaches the launch.
  Strings facts;
  bool cooperative = false;

  Occupancy occupancy;
  /// If the registers are an estimate: whether every count in its range gives
  /// this occupancy.
  std::optional<bool> sameAcrossRange;
  std::optional<Waves> waves;
  std::vector<Advice> advice;
  std::optional<Headroom> headroom;
  std::optional<Sweep> sweep;
  std::optional<Latency> latency;
  std::optional<MemoryReport> memory;
  std::optional<TimeReport> time;
};

enum class VerdictKind : uint8_t { Proved, Fault, Unknown };

/// "proved", "fault" or "unknown", as reports spell it.
StringRef spell(VerdictKind kind);

struct NamedCount {
  std::string name;
  int64_t count = 0;
};

/// What one of the verifier's engines did for a kernel.
struct EngineStats {
  std::string engine;
  /// Of the verifier's budget.
  int64_t steps = 0;
  std::vector<NamedCount> counts;
};

struct SyncReport {
  /// The verdict as reports spell it. Code tests it through `kind`.
  std::string verdict;
  std::string reason;
  Strings assumptions;
  /// Of an unknown verdict: where the reason lies, and what would settle it.
  Location location;
  std::string remedy;
  /// Only with the `timing` option.
  std::optional<double> milliseconds;
  /// Only with the `print-model` option: the lines of each launch's model.
  Strings model;
  /// Only with the `stats` option.
  std::vector<EngineStats> stats;
  /// Of an unknown verdict: everything is proved but that global memory has no
  /// race. `sharedAssumptions` are those of that proof.
  bool isSharedProved = false;
  Strings sharedAssumptions;

  static SyncReport of(VerdictKind kind) { return {spell(kind).str()}; }
  /// A spelling that this version does not know counts as `Unknown`.
  VerdictKind kind() const;
  bool isProved() const { return kind() == VerdictKind::Proved; }
  bool isFault() const { return kind() == VerdictKind::Fault; }
};

/// What one of an Ascend core's pipes writes in an iteration of a loop.
struct PipeTraffic {
  std::string pipe;
  int64_t bytes = 0;
  /// It writes more, in amounts that only a run knows.
  bool hasRuntimeBytes = false;
};

struct PipePair {
  std::string first, second;
  /// False if the two never work at the same time.
  bool canOverlap = false;
  /// If so, the calls that make them take turns.
  std::vector<Note> serialisedBy;
};

/// A loop in which several of a core's pipes work.
struct PipeLoop {
  Location location;
  std::vector<PipeTraffic> traffic;
  std::vector<PipePair> pairs;
};

struct KernelReport {
  std::string name;
  std::string symbol;
  std::string arch;
  std::string gpu;
  Location location;
  Resources resources;
  std::vector<LaunchReport> launches;
  std::optional<SyncReport> sync;
  /// The MLIR module that holds it, where an input has several.
  std::string module;
  /// Here `isSharedProved` is about the accesses to shared, local and constant
  /// memory.
  std::optional<SyncReport> safety;
  /// For a source that is built with nvcc: whose code the figures describe, and
  /// whose the verdicts. Each is "nvcc" or "clang".
  std::string figuresFrom, verdictsFrom;
  /// The latency analysis of an Ascend kernel.
  std::vector<PipeLoop> pipeLoops;
};

/// A member of KernelReport that holds a verdict, and its name in reports.
struct VerdictField {
  StringRef name;
  std::optional<SyncReport> KernelReport::*member;
};
inline constexpr VerdictField verdictFields[] = {
    {"sync", &KernelReport::sync}, {"safety", &KernelReport::safety}};

struct CoResidency {
  std::string arch;
  Strings kernels;
  std::vector<int64_t> threads;
  std::vector<BlockMix> mixes;
};

struct Report {
  std::vector<KernelReport> kernels;
  std::vector<Diagnostic> diagnostics;
  std::vector<CoResidency> coResidency;
  /// Of a report that was read: the release that wrote it. Release 0.1.0 does
  /// not say, and leaves it empty.
  std::string analyzerVersion;
  /// Such as "2/4", if it covers only that part of a project.
  std::string shard;

  /// Whether it has an error that is not accepted.
  bool hasFault() const;

  /// Adds what `other` knows. A kernel, launch or diagnostic that both hold
  /// stays one. Returns the diagnostics that are new.
  std::vector<Diagnostic> merge(Report other);
};

StringRef spell(Severity severity);
StringRef spell(RegisterSource source);
StringRef spell(LaunchSource source);
StringRef spell(Limiter limiter);
StringRef spell(BaselineState state);

} // namespace kopt
