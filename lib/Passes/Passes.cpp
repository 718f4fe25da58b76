// The pass classes that Passes.td declares. They hold options and statistics,
// and leave the work to a PassRunner.
#include "kernel-opt/Passes/Passes.h"

#include "Passes/PassOptions.h"
#include "Passes/PassRunner.h"
#include "Passes/SyncSites.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/ADT/TypeSwitch.h"

namespace kopt {

#define GEN_PASS_DECL_ANALYZEOCCUPANCY
#define GEN_PASS_DEF_ANALYZEOCCUPANCY
#define GEN_PASS_DECL_ANALYZELATENCY
#define GEN_PASS_DEF_ANALYZELATENCY
#define GEN_PASS_DECL_ANALYZEMEMORY
#define GEN_PASS_DEF_ANALYZEMEMORY
#define GEN_PASS_DECL_VERIFYSYNC
#define GEN_PASS_DECL_VERIFYSAFETY
#define GEN_PASS_DEF_VERIFYSYNC
#define GEN_PASS_DEF_VERIFYSAFETY
#define GEN_PASS_DECL_INSERTSYNC
#define GEN_PASS_DEF_INSERTSYNC
#define GEN_PASS_DECL_REMOVEREDUNDANTSYNC
#define GEN_PASS_DEF_REMOVEREDUNDANTSYNC
#include "kernel-opt/Passes/Passes.h.inc"

namespace {

/// `Base` is the class that TableGen generates.
template <typename Base>
class KernelPass : public Base {
public:
  KernelPass(PassWork work, PassSession *session)
      : runner(Base::getArgumentName(), work, session) {}

  mlir::LogicalResult initializeOptions(
      StringRef text,
      llvm::function_ref<mlir::LogicalResult(const Twine &)> fail) override {
    return assignOptions(text, this->arch, otherOptions, fail);
  }

  void getDependentDialects(mlir::DialectRegistry &registry) const override {
    if (runner.changesIR())
      registerSyncDialects(registry);
  }

  Expected<Options> resolveOptions() const {
    return runner.resolveOptions(givenOptions());
  }

  void runOnOperation() override {
    mlir::Operation *root = this->getOperation();
    Expected<PassCounts> counts = runner.run(
        root, givenOptions(), this->template getAnalysis<LoweredKernels>());
    if (!counts) {
      mlir::emitError(root->getLoc(), toString(counts.takeError()));
      return this->signalPassFailure();
    }
    if (!runner.changesIR())
      this->markAllAnalysesPreserved();
    if (counts->failsPass)
      this->signalPassFailure();
    count(this->kernelCount, "num-kernels", counts->kernels);
    if constexpr (requires { this->provedCount; }) {
      count(this->provedCount, "num-proved", counts->proved);
      count(this->faultCount, "num-faults", counts->faults);
      count(this->unknownCount, "num-unknown", counts->unknown);
    }
    if constexpr (requires { this->editCount; })
      count(this->editCount, "num-edits", counts->edits);
  }

private:
  Strings givenOptions() const {
    Strings texts = readOptions(this->arch);
    llvm::append_range(texts, otherOptions);
    return texts;
  }

  void count(mlir::Pass::Statistic &statistic, StringRef name, int64_t amount) {
    statistic += amount;
    if (!LLVM_ENABLE_STATS)
      runner.addToSession(name, amount);
  }

  PassRunner runner;
  Strings otherOptions;
};

struct AnalyzeOccupancyPass
    : KernelPass<impl::AnalyzeOccupancyBase<AnalyzeOccupancyPass>> {
  explicit AnalyzeOccupancyPass(PassSession *session)
      : KernelPass({&Checks::occupancy}, session) {}
};

struct AnalyzeLatencyPass
    : KernelPass<impl::AnalyzeLatencyBase<AnalyzeLatencyPass>> {
  explicit AnalyzeLatencyPass(PassSession *session)
      : KernelPass({&Checks::latency}, session) {}
};

struct AnalyzeMemoryPass
    : KernelPass<impl::AnalyzeMemoryBase<AnalyzeMemoryPass>> {
  explicit AnalyzeMemoryPass(PassSession *session)
      : KernelPass({&Checks::memory}, session) {}
};

struct VerifySyncPass : KernelPass<impl::VerifySyncBase<VerifySyncPass>> {
  explicit VerifySyncPass(PassSession *session)
      : KernelPass({&Checks::sync}, session) {}
};

struct VerifySafetyPass : KernelPass<impl::VerifySafetyBase<VerifySafetyPass>> {
  explicit VerifySafetyPass(PassSession *session)
      : KernelPass({&Checks::safety}, session) {}
};

struct InsertSyncPass : KernelPass<impl::InsertSyncBase<InsertSyncPass>> {
  explicit InsertSyncPass(PassSession *session)
      : KernelPass({&Checks::sync, insertSync}, session) {}
};

struct RemoveRedundantSyncPass
    : KernelPass<impl::RemoveRedundantSyncBase<RemoveRedundantSyncPass>> {
  explicit RemoveRedundantSyncPass(PassSession *session)
      : KernelPass({&Checks::sync, removeRedundantSync}, session) {}
};

} // namespace

std::unique_ptr<mlir::Pass> createAnalyzeOccupancyPass(PassSession *session) {
  return std::make_unique<AnalyzeOccupancyPass>(session);
}

std::unique_ptr<mlir::Pass> createAnalyzeLatencyPass(PassSession *session) {
  return std::make_unique<AnalyzeLatencyPass>(session);
}

std::unique_ptr<mlir::Pass> createAnalyzeMemoryPass(PassSession *session) {
  return std::make_unique<AnalyzeMemoryPass>(session);
}

std::unique_ptr<mlir::Pass> createVerifySyncPass(PassSession *session) {
  return std::make_unique<VerifySyncPass>(session);
}

std::unique_ptr<mlir::Pass> createVerifySafetyPass(PassSession *session) {
  return std::make_unique<VerifySafetyPass>(session);
}

std::unique_ptr<mlir::Pass> createInsertSyncPass(PassSession *session) {
  return std::make_unique<InsertSyncPass>(session);
}

std::unique_ptr<mlir::Pass>
createRemoveRedundantSyncPass(PassSession *session) {
  return std::make_unique<RemoveRedundantSyncPass>(session);
}

void registerPasses(PassSession *session) {
  for (auto *create :
       {createAnalyzeOccupancyPass, createAnalyzeLatencyPass,
        createAnalyzeMemoryPass, createVerifySyncPass, createVerifySafetyPass,
        createInsertSyncPass, createRemoveRedundantSyncPass})
    mlir::registerPass([=] { return create(session); });
}

bool hasOnlyAnalysisPasses(mlir::OpPassManager &passes) {
  const std::array<StringRef, 5> analyses{
      AnalyzeOccupancyPass::getArgumentName(),
      AnalyzeLatencyPass::getArgumentName(),
      AnalyzeMemoryPass::getArgumentName(), VerifySyncPass::getArgumentName(),
      VerifySafetyPass::getArgumentName()};
  // Nested pass managers show their passes only in the textual form.
  std::string text;
  llvm::raw_string_ostream stream(text);
  passes.printAsTextualPipeline(stream);
  std::string word;
  int depth = 0, count = 0;
  for (char letter : text) {
    depth += (letter == '{') - (letter == '}');
    if (depth > 0 || letter == '}' || letter == ' ')
      continue;
    if (!StringRef("(),").contains(letter)) {
      word += letter;
      continue;
    }
    bool isPass = letter != '(' && !word.empty();
    if (isPass && !llvm::is_contained(analyses, word))
      return false;
    count += isPass;
    word.clear();
  }
  return count > 0;
}

Expected<std::vector<Options>> optionsOfPasses(mlir::OpPassManager &passes) {
  std::vector<Options> all;
  for (mlir::Pass &pass : passes)
    if (Error error =
            llvm::TypeSwitch<mlir::Pass *, Error>(&pass)
                .Case<AnalyzeOccupancyPass, AnalyzeLatencyPass,
                      AnalyzeMemoryPass, VerifySyncPass, VerifySafetyPass,
                      InsertSyncPass, RemoveRedundantSyncPass>([&](auto *own) {
                  return own->resolveOptions().moveInto(all.emplace_back());
                })
                .Default([](mlir::Pass *) { return Error::success(); }))
      return error;
  return all;
}

} // namespace kopt
