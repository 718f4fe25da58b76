// Runs the latency and memory analyses on one launch.
#include "Pipeline/KernelAnalysis.h"

#include "Model/HostValues.h"
#include "Performance/Time/Time.h"
#include "kernel-opt/Model/SourceInfo.h"
#include "kernel-opt/Performance/Latency.h"

namespace kopt {

/// Whether the kernel reads threadIdx.y or threadIdx.z.
static bool usesBlockShape(const LaneTracer &tracer) {
  constexpr IdSet threadYAndZ = 0b110;
  return (tracer.idsRead & threadYAndZ) != 0;
}

/// The constant parts of `launch`, with which the lanes are traced.
static ConcreteLaunch concretize(const KernelAnalysis &analysis,
                                 const Launch &launch,
                                 const LaunchReport &report,
                                 const LaneTracer &tracer) {
  ConcreteLaunch concrete{report.block};
  // A suggested block size is only a thread count. If the kernel expects rows,
  // assume 32 or 16 threads in each.
  if (constexpr int64_t side = 16; report.source == LaunchSource::Suggested &&
                                   usesBlockShape(tracer) &&
                                   report.block[0] % side == 0)
    concrete.block = report.block[0] % (2 * side) == 0
                         ? Dim3(2 * side, report.block[0] / (2 * side))
                         : Dim3(side, report.block[0] / side);
  llvm::transform(launch.grid, concrete.grid.begin(),
                  [](const Expr &extent) { return extent.constant(); });
  for (const LaunchArgument &argument : launch.arguments)
    if (std::optional<int64_t> value = argument.value.constant())
      concrete.arguments[argument.index] = *value;
  if (const ArgumentCase *own = soleCaseOf(launch))
    for (const HostValue &member : own->values)
      if (!member.isPointer && member.slot.offsetBytes &&
          member.value.constant())
        concrete.members[{member.slot.parameter, *member.slot.offsetBytes}] =
            *member.value.constant();
  std::map<std::string, Expr> assumed =
      fixedSymbols(analysis.options.assumptions);
  std::vector<LaunchArgument> parameters;
  for (const llvm::Argument &parameter : tracer.kernel.args())
    for (const std::string &name :
         {variableName(parameter),
          "arg" + std::to_string(parameter.getArgNo())})
      parameters.push_back({parameter.getArgNo(), name});
  for (const LaunchArgument &parameter :
       analysis.kernel.parameters.value_or(parameters))
    if (auto value = assumed.find(parameter.name); value != assumed.end())
      concrete.arguments.try_emplace(parameter.index,
                                     *value->second.constant());
  return concrete;
}

static std::map<int64_t, int64_t> findBufferSizes(const Launch &launch) {
  std::map<int64_t, int64_t> sizes;
  if (const ArgumentCase *own = soleCaseOf(launch))
    for (const HostAllocation &allocation : own->allocations)
      if (!allocation.slot.offsetBytes && allocation.bytes.constant() > 0)
        sizes[allocation.slot.parameter] = *allocation.bytes.constant();
  return sizes;
}

void analyzeBehaviour(KernelAnalysis &analysis, const Launch &launch,
                      LaunchReport &report) {
  Checks checks = analysis.options.checks.value_or(Checks());
  const Kernel &kernel = analysis.kernel;
  if (!checks.latency && !checks.memory)
    return;
  if (!analysis.machine) {
    Note cause = kernel.obstacle.value_or(Note{"it cannot be lowered"});
    analysis.diagnostics.push_back(
        {"not-analysed", Severity::Remark,
         "latency and memory are unknown for '" + kernel.name +
             "': " + cause.message,
         kernel.name, cause.location ? cause.location : kernel.location});
    return;
  }
  // A launch that cannot run has already been reported as invalid.
  if (report.occupancy.blocksPerSM == 0)
    return;
  if (!analysis.tracer)
    analysis.tracer = std::make_unique<LaneTracer>(*analysis.machine->function);
  const LaneTracer &tracer = *analysis.tracer;
  ConcreteLaunch concrete = concretize(analysis, launch, report, tracer);
  MemoryProfile profile = profileMemory(tracer, concrete, analysis.arch);

  std::vector<Diagnostic> found;
  bool isBlockKnown = toConstants(launch.block).has_value();
  if (checks.memory) {
    reportAccesses(tracer, profile, analysis.arch, report.memory.emplace(),
                   found);
    // Which threads share a warp depends on the block's shape, so a finding
    // that rests on a guessed shape is only a remark.
    for (Diagnostic &finding : found)
      if (report.source == LaunchSource::Suggested && usesBlockShape(tracer)) {
        finding.severity = Severity::Remark;
        finding.related.push_back({"if the block is " + concrete.block.str() +
                                       "; the block option sets it",
                                   finding.location});
      }
    reportIndices(tracer, concrete, isBlockKnown, *report.memory, found);
  }
  if (checks.latency) {
    LatencyInput input{*analysis.machine,
                       tracer,
                       profile,
                       analysis.arch,
                       analysis.options.card,
                       report,
                       analysis.report.resources.registers};
    report.latency = analyzeLatency(input, found);
    if (report.latency->hidden)
      report.advice.clear();
    report.time = predictTime(
        {input, concrete, analysis.report.resources, findBufferSizes(launch)},
        found);
  }
  for (Diagnostic &finding : found) {
    finding.kernel = kernel.name;
    if (!finding.location)
      finding.location = kernel.location;
    analysis.diagnostics.push_back(std::move(finding));
  }
}

} // namespace kopt
