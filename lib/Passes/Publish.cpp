#include "Passes/Publish.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/Remarks.h"

namespace kopt {

static mlir::Location toMLIR(const Location &location,
                             mlir::MLIRContext *context) {
  if (!location)
    return mlir::UnknownLoc::get(context);
  return mlir::FileLineColLoc::get(context, location.file, location.line,
                                   location.column);
}

void emitDiagnostic(const Diagnostic &finding, mlir::MLIRContext *context) {
  using Level = mlir::DiagnosticSeverity;
  Level level = finding.severity == Severity::Error     ? Level::Error
                : finding.severity == Severity::Warning ? Level::Warning
                                                        : Level::Remark;
  mlir::InFlightDiagnostic diagnostic =
      context->getDiagEngine().emit(toMLIR(finding.location, context), level);
  diagnostic << finding.message << " [" << finding.id << "]";
  for (const Note &note : finding.related)
    diagnostic.attachNote(
        toMLIR(note.location ? note.location : finding.location, context))
        << note.message;
}

static void annotateOccupancy(const KernelReport &kernel, mlir::Operation *op) {
  if (kernel.launches.empty())
    return;
  mlir::Builder builder(op);
  const LaunchReport &launch = kernel.launches.front();
  SmallVector<StringRef> limiters;
  for (Limiter limiter : launch.occupancy.limiters)
    limiters.push_back(spell(limiter));
  auto number = [&](StringRef name, int64_t value) {
    return builder.getNamedAttr(name, builder.getI64IntegerAttr(value));
  };
  SmallVector<mlir::NamedAttribute> fields{
      builder.getNamedAttr("arch", builder.getStringAttr(kernel.arch)),
      builder.getNamedAttr("block",
                           builder.getDenseI64ArrayAttr(launch.block.extents)),
      builder.getNamedAttr("fraction",
                           builder.getF64FloatAttr(launch.occupancy.fraction)),
      builder.getNamedAttr("limiters", builder.getStrArrayAttr(limiters)),
      builder.getNamedAttr(
          "register_source",
          builder.getStringAttr(spell(kernel.resources.registerSource))),
      number("blocks_per_sm", launch.occupancy.blocksPerSM),
      number("warps_per_sm", launch.occupancy.warpsPerSM),
      number("registers", kernel.resources.registers),
      number("static_shared_bytes", kernel.resources.staticSharedBytes),
      number("local_bytes", kernel.resources.localBytes),
      number("barriers", kernel.resources.barriers)};
  if (kernel.resources.registersAreRough)
    fields.emplace_back("registers_are_rough", builder.getUnitAttr());
  op->setAttr("kopt.occupancy", builder.getDictionaryAttr(fields));
}

static void annotateVerdict(StringRef name, const SyncReport &sync,
                            mlir::Operation *op) {
  mlir::Builder builder(op);
  SmallVector<mlir::NamedAttribute> fields{
      {"verdict", builder.getStringAttr(sync.verdict)}};
  if (sync.isProved())
    fields.emplace_back("assumptions",
                        builder.getStrArrayAttr(
                            llvm::to_vector_of<StringRef>(sync.assumptions)));
  if (!sync.reason.empty())
    fields.emplace_back("reason", builder.getStringAttr(sync.reason));
  op->setAttr(("kopt." + name).str(), builder.getDictionaryAttr(fields));
}

void annotateKernels(const Report &report, const MLIRKernels &lowered) {
  llvm::DenseMap<std::pair<mlir::Operation *, StringRef>, const SyncReport *>
      worst;
  for (const KernelReport &kernel : llvm::reverse(report.kernels)) {
    auto found = lowered.operations.find({kernel.module, kernel.symbol});
    // A binary has many kernels, and no operation for each.
    if (found == lowered.operations.end() || !found->second ||
        llvm::isa<mlir::gpu::BinaryOp>(found->second))
      continue;
    annotateOccupancy(kernel, found->second);
    for (const VerdictField &field : verdictFields) {
      const SyncReport *&known = worst[{found->second, field.name}];
      if (const std::optional<SyncReport> &own = kernel.*field.member;
          own && (!known || known->isProved() || own->isFault()))
        annotateVerdict(field.name, *(known = &*own), found->second);
    }
  }
}

void emitRemarks(const Report &report, StringRef pass,
                 mlir::MLIRContext *context) {
  namespace remark = mlir::remark;
  if (!context->getRemarkEngine())
    return;
  // The engine may hold a remark back, and keeps only references to its names.
  auto about = [&](StringRef name, StringRef kernel) {
    return remark::RemarkOpts::name(mlir::StringAttr::get(context, name))
        .category("kernel-opt")
        .subCategory(pass)
        .function(mlir::StringAttr::get(context, kernel));
  };
  for (const KernelReport &kernel : report.kernels) {
    mlir::Location location = toMLIR(kernel.location, context);
    const Resources &resources = kernel.resources;
    for (const LaunchReport &launch : kernel.launches)
      remark::analysis(location, about("occupancy", kernel.name))
          << remark::metric("arch", kernel.arch)
          << remark::metric("block", launch.block.str())
          << remark::metric(resources.registersAreRough ? "rough_registers"
                                                        : "registers",
                            resources.registers)
          << remark::metric("static_shared_bytes", resources.staticSharedBytes)
          << remark::metric("blocks_per_sm", launch.occupancy.blocksPerSM)
          << remark::metric("warps_per_sm", launch.occupancy.warpsPerSM);
    for (const VerdictField &field : verdictFields)
      if (const std::optional<SyncReport> &own = kernel.*field.member;
          own && own->isProved())
        remark::passed(location,
                       about(field.name.str() + "-proved", kernel.name))
            << remark::metric("arch", kernel.arch)
            << remark::metric("assumptions",
                              llvm::join(own->assumptions, "; "));
  }
  for (const Diagnostic &finding : report.diagnostics) {
    if (finding.isAccepted())
      continue;
    bool isEdit =
        finding.id == "sync-inserted" || finding.id == "redundant-sync";
    bool isMissed = finding.severity == Severity::Warning ||
                    StringRef(finding.id).ends_with("-unknown");
    auto *emit = finding.severity == Severity::Error ? remark::failed
                 : isEdit                            ? remark::passed
                 : isMissed                          ? remark::missed
                                                     : remark::analysis;
    emit(toMLIR(finding.location, context), about(finding.id, finding.kernel))
        << StringRef(finding.message);
  }
}

} // namespace kopt
