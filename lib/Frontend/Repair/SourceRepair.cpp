// Turns the repair search's plan into source edits.
//
// The search works on IR and knows nothing about C++. So each place where a
// statement could be inserted (a site) is marked in a copy of the IR, and the
// search says which synchronisation to put at which marker:
//
//   tile[t] = in[t];
//   /* site 1 */           // The plan says: a block barrier at site 1.
//   out[t] = tile[63 - t];
//
// That becomes `__syncthreads();` at the site's source location. Markers are
// placed by debug locations, which may be imprecise, so kernel-cc verifies the
// edited source again before it writes a patch.
#include "Frontend/Repair/SourceRepair.h"

#include "Frontend/Repair/SourceSites.h"
#include "kernel-opt/Pipeline/AscendInput.h"
#include "kernel-opt/Pipeline/SyncInput.h"
#include "kernel-opt/Semantics/Primitive.h"
#include "kernel-opt/Support/System.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Support/Path.h"

namespace kopt {

using Level = SyncAction::Level;

/// Puts a marker for each site into the unoptimised IR. Clang emits code in
/// source order, so a statement starts at the first instruction whose debug
/// location lies inside it.
static void markSites(llvm::Module &module, ArrayRef<SourceSite> sites) {
  std::map<std::string, std::vector<unsigned>> byFile;
  for (auto [number, site] : llvm::enumerate(sites))
    byFile[llvm::sys::path::filename(site.begin.file).str()].push_back(number);
  for (llvm::Function &function : module) {
    const llvm::DISubprogram *subprogram = function.getSubprogram();
    if (!subprogram)
      continue;
    std::vector<unsigned> left =
        byFile[llvm::sys::path::filename(subprogram->getFilename()).str()];
    // A lambda's code lies inside a statement of the function around it.
    llvm::erase_if(left, [&](unsigned number) {
      return sites[number].function != subprogram->getLine() ||
             subprogram->getName().starts_with("operator()") !=
                 sites[number].isInCallOperator;
    });
    for (llvm::Instruction &instruction :
         llvm::make_early_inc_range(llvm::instructions(function))) {
      const llvm::DebugLoc &place = instruction.getDebugLoc();
      if (!place || llvm::isa<llvm::PHINode, llvm::AllocaInst>(instruction))
        continue;
      std::pair<int64_t, int64_t> here(place.getLine(), place.getCol());
      llvm::erase_if(left, [&](unsigned number) {
        const SourceSite &site = sites[number];
        if (here < std::pair(site.begin.line, site.begin.column) ||
            here > std::pair(site.end.line, site.end.column))
          return false;
        llvm::IRBuilder<> builder(&instruction);
        emitPrimitive(builder, Primitive::Site,
                      {builder.getInt64(0), builder.getInt64(number)});
        return true;
      });
    }
  }
}

/// The CUDA statements that perform `action`.
static Strings spell(const SyncAction &action, clang::ASTContext &context) {
  auto ptx = [](const std::string &code) {
    return "asm volatile(\"" + code + ";\" ::: \"memory\");";
  };
  Strings lines;
  if (action.waitsForGrid)
    lines.emplace_back("cudaGridDependencySynchronize();");
  if (action.copyWait)
    lines.push_back(
        ptx(action.copyWait == SyncAction::allCopies
                ? "cp.async.wait_all"
                : "cp.async.wait_group " + std::to_string(*action.copyWait)));
  if (action.waitsForBulk)
    lines.push_back(ptx("cp.async.bulk.wait_group 0"));
  if (action.waitsForProducts)
    lines.push_back(ptx("wgmma.wait_group.sync.aligned 0"));
  if (action.fencesProxy)
    lines.push_back(ptx("fence.proxy.async"));
  if (action.fences)
    lines.emplace_back("__threadfence();");
  if (action.barrier == Level::Grid)
    lines.emplace_back("cooperative_groups::this_grid().sync();");
  else if (action.barrier == Level::Cluster)
    lines.push_back(context.Idents.find("this_cluster") != context.Idents.end()
                        ? "cooperative_groups::this_cluster().sync();"
                        : ptx("barrier.cluster.arrive; barrier.cluster.wait"));
  else if (action.barrier != Level::None)
    lines.emplace_back(action.barrier == Level::Warp ? "__syncwarp();"
                                                     : "__syncthreads();");
  return lines;
}

/// The Ascend C statements that perform `actions`.
static Strings spell(ArrayRef<PipeAction> actions, clang::ASTContext &context) {
  bool usesNamespace = llvm::any_of(
      context.getTranslationUnitDecl()->using_directives(),
      [&](const auto *directive) {
        return directive->getNominatedNamespace()->getName() == "AscendC" &&
               context.getSourceManager().isInMainFile(
                   directive->getLocation());
      });
  Strings lines;
  for (const PipeAction &action : actions)
    lines.push_back(action.spell(usesNamespace ? "" : "AscendC::") + ";");
  return lines;
}

static Edit includeAtTop(const std::string &file, StringRef header) {
  std::string text = llvm::expectedToOptional(readFile(file)).value_or("");
  int64_t start = std::ssize(text) - std::ssize(withoutByteOrderMark(text));
  StringRef end = StringRef(text).detectEOL();
  return {
      {file, 1, 1 + start}, start, ("#include <" + header + ">" + end).str()};
}

/// The edits for the part of `plan` at the sites in `own`, sorted by position.
template <typename Plan>
static std::vector<Edit>
spellPlan(const Plan &plan, const std::set<unsigned> &own,
          ArrayRef<SourceSite> sites, clang::ASTContext &context) {
  // Several edits may share an offset. Closing braces then come first, the
  // innermost one first.
  std::vector<Edit> edits;
  std::vector<Edit> closers;
  for (const auto &[number, action] : plan) {
    if (!own.contains(number))
      continue;
    std::vector<Edit> parts = spellAt(sites[number], spell(action, context),
                                      context.getSourceManager());
    if (parts.size() > 1) {
      closers.insert(closers.begin(), parts.back());
      parts.pop_back();
    }
    llvm::append_range(edits, parts);
  }
  edits.insert(edits.begin(), closers.begin(), closers.end());
  if (auto user =
          llvm::find_if(edits,
                        [](const Edit &edit) {
                          return StringRef(edit.text).contains("::this_grid()");
                        });
      user != edits.end() &&
      context.Idents.find("this_grid") == context.Idents.end())
    edits.push_back(includeAtTop(user->location.file, "cooperative_groups.h"));
  llvm::stable_sort(edits, [](const Edit &a, const Edit &b) {
    return std::tie(a.location.file, a.offsetBytes) <
           std::tie(b.location.file, b.offsetBytes);
  });
  return edits;
}

/// Gives `edits` to the kernel's first finding about synchronisation.
static void attach(Report &report, const Kernel &kernel,
                   std::vector<Edit> edits) {
  auto finding = llvm::find_if(report.diagnostics, [&](const Diagnostic &each) {
    return each.kernel == kernel.name &&
           (each.id == "sync-unknown" ||
            (each.severity == Severity::Error && !each.related.empty() &&
             each.id != "launch-invalid" && each.id != "budget-exceeded"));
  });
  if (finding != report.diagnostics.end())
    finding->fixes = std::move(edits);
}

/// The verifier words its advice from the two accesses alone. This replaces
/// that by the places at which the search has checked a barrier.
static void reviseAdvice(Report &report, const Kernel &kernel,
                         const SyncPlan &plan, const std::set<unsigned> &own,
                         ArrayRef<SourceSite> sites,
                         clang::ASTContext &context) {
  std::vector<Note> notes;
  for (const auto &[number, action] : plan)
    if (own.contains(number))
      for (const Strings lines = spell(action, context); StringRef line : lines)
        notes.push_back({"insert '" + line.rtrim(';').str() + "' " +
                             (sites[number].begin == sites[number].end
                                  ? "at the end of this block"
                                  : "before this statement"),
                         sites[number].begin});
  for (Diagnostic &finding : report.diagnostics) {
    auto advice = llvm::find_if(finding.related, [](const Note &note) {
      return StringRef(note.message).contains("'__syncthreads()'");
    });
    if (finding.kernel != kernel.name || advice == finding.related.end())
      continue;
    // The whole repair is told once.
    if (!notes.empty())
      finding.related.insert(finding.related.erase(advice), notes.begin(),
                             notes.end());
    else if (plan.empty())
      advice->message = "a '__syncthreads()' that every thread reaches must "
                        "come between the two";
    else
      finding.related.erase(advice);
    notes.clear();
  }
}

void addPipeRepairs(Report &report, const DeviceModule &device,
                    const Options &options, clang::ASTContext &context) {
  if (llvm::all_of(report.kernels, [](const KernelReport &kernel) {
        return !kernel.sync || kernel.sync->isProved();
      }))
    return;
  std::vector<SourceSite> sites = findSourceSites(context);
  std::unique_ptr<llvm::Module> marked = SyncInput::copySource(device);
  markSites(*marked, sites);
  AscendInput input(device, std::move(marked), options);
  std::vector<NormalKernel> kernels;
  for (const Kernel &kernel : device.kernels)
    if (options.selects(kernel.name, kernel.symbol))
      kernels.push_back(input.prepare(kernel));
  PipeRepair repair = planPipeInsertions(kernels, input.pipeOptions);
  for (const NormalKernel &kernel : kernels)
    attach(report, kernel.kernel,
           spellPlan(repair.plan, sitesOf(*kernel.function), sites, context));
  llvm::append_range(report.diagnostics, repair.leftOut);
}

void addRepairs(Report &report, const DeviceModule &device,
                const Options &options, clang::ASTContext &context) {
  // Where only a note will show the repair, a few instances of a template will
  // do.
  constexpr unsigned fewInstances = 4;
  bool isForNote =
      !options.repairs && !options.fixes && (options.quiet || !options.checks);
  auto mayBeCured = [&](const KernelReport &kernel) {
    return llvm::any_of(report.diagnostics, [&](const Diagnostic &finding) {
      return finding.kernel == kernel.name &&
             (StringRef(finding.id).ends_with("-race") ||
              llvm::is_contained(
                  {"missing-fence", "cluster-exit", "grid-dependency"},
                  finding.id));
    });
  };
  llvm::StringSet<> wanted;
  std::map<Location, unsigned> instances;
  for (const KernelReport &kernel : report.kernels)
    if (kernel.sync &&
        (kernel.sync->isFault() ||
         (options.repairs && kernel.sync->kind() == VerdictKind::Unknown)) &&
        (!isForNote ||
         (mayBeCured(kernel) && ++instances[kernel.location] <= fewInstances)))
      wanted.insert(kernel.symbol);
  if (wanted.empty())
    return;
  std::vector<SourceSite> sites = findSourceSites(context);
  std::vector<SyncSite> traits;
  traits.reserve(sites.size());
  for (const SourceSite &site : sites)
    traits.push_back(site.traits);
  std::unique_ptr<llvm::Module> marked = SyncInput::copySource(device);
  markSites(*marked, sites);
  SyncInput input(device, std::move(marked),
                  *cantFail(findArch(report.kernels.front().arch)), options);
  std::vector<NormalKernel> kernels =
      input.prepareAll([&](const Kernel &kernel) {
        return !isForNote || wanted.contains(kernel.symbol);
      });
  // A kernel that needs no repair matters only if it shares a site with one
  // that does, since an edit there must not break it.
  std::set<unsigned> touched;
  for (const NormalKernel &kernel : kernels)
    if (wanted.contains(kernel.kernel.symbol))
      touched.merge(sitesOf(*kernel.function));
  llvm::erase_if(kernels, [&](const NormalKernel &kernel) {
    return llvm::none_of(sitesOf(*kernel.function),
                         [&](unsigned site) { return touched.contains(site); });
  });
  // A patch is worth far more work than a note, which must not slow the build.
  VerifyOptions &verify = input.verifyOptions;
  if (!options.checks)
    verify.budgetSteps /= 20;
  constexpr int64_t budgetsPerPatch = 10;
  verify.searchSteps =
      verify.budgetSteps *
      (options.repairs ? budgetsPerPatch * std::ssize(kernels) : 1);
  RepairResult result = planInsertions(kernels, traits, input.verifyOptions);
  for (const NormalKernel &kernel : kernels) {
    std::set<unsigned> own = sitesOf(*kernel.function);
    attach(report, kernel.kernel, spellPlan(result.plan, own, sites, context));
    reviseAdvice(report, kernel.kernel, result.plan, own, sites, context);
  }
  if (!options.repairs)
    return;
  if (result.isOverBudget)
    report.diagnostics.push_back(
        {"not-repaired",
         Severity::Remark,
         "this file is left unchanged, since the search for repairs has spent "
         "its budget; a larger --sync-budget may let it finish",
         "",
         {kernels.front().kernel.location.file}});
  for (size_t index : result.unrepairable)
    report.diagnostics.push_back(describeUnrepairable(kernels[index].kernel));
  for (size_t index : result.conservative)
    report.diagnostics.push_back(describeCaution(kernels[index].kernel));
}

} // namespace kopt
