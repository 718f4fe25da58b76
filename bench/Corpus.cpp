// Pairs each kernel's register pressure profile with ptxas's true counts. The
// counts are cached by the hash of the module, since ptxas is the slow part.
#include "Corpus.h"

#include "kernel-opt/Import/PTXInput.h"
#include "kernel-opt/Model/Prepare.h"
#include "kernel-opt/Performance/SharedMemory.h"
#include "kernel-opt/Report/JSONMapping.h"
#include "kernel-opt/Support/JSONFile.h"
#include "kernel-opt/Support/System.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/xxhash.h"

#include <chrono>
#include <set>

namespace kopt::bench {
namespace {

using Clock = std::chrono::steady_clock;

double secondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

struct TruthEntry {
  std::string symbol;
  CompiledKernel counts;
};

/// ptxas's answer for one module; no kernels if it does not compile.
struct Truth {
  double seconds = 0;
  std::vector<TruthEntry> kernels;
};

template <typename IO>
void mapFields(IO &io, TruthEntry &entry) {
  io("symbol", entry.symbol);
  io("registers", entry.counts.registers);
  io("shared_bytes", entry.counts.sharedBytes);
  io("local_bytes", entry.counts.localBytes);
  io("spill_bytes", entry.counts.spillBytes);
}

template <typename IO>
void mapFields(IO &io, Truth &truth) {
  io("seconds", truth.seconds);
  io("kernels", truth.kernels);
}

Expected<Truth> findTruth(const llvm::Module &module, StringRef bytes,
                          bool isPtx, const Arch &arch, const Toolkit &toolkit,
                          StringRef cacheFolder) {
  std::string path =
      joinPath(cacheFolder, llvm::utohexstr(llvm::xxh3_64bits(bytes)) + "." +
                                arch.name() + ".json");
  Truth truth;
  if (auto cached = llvm::expectedToOptional(readJSONFile(path))) {
    if (Error error = JSONReader::read(*cached, truth))
      return error;
    return truth;
  }
  // Triton's PTX is for one chip alone, as in "sm_90a".
  std::string target = arch.name();
  if (bytes.contains(".target " + target + "a"))
    target += 'a';
  Clock::time_point start = Clock::now();
  if (auto ptx = isPtx ? bytes.str()
                       : llvm::expectedToOptional(
                             emitPtx(module, arch.name(), toolkit)))
    for (const auto &[symbol, counts] :
         llvm::expectedToOptional(runPtxas(*ptx, target, {}, toolkit))
             .value_or(CompiledKernels()))
      truth.kernels.push_back({symbol, counts});
  truth.seconds = secondsSince(start);
  if (Error error = writeFile(path, toJSONText(truth)))
    return error;
  return truth;
}

Expected<DeviceModule> readIR(llvm::MemoryBufferRef input,
                              llvm::LLVMContext &context) {
  llvm::SMDiagnostic problem;
  DeviceModule device;
  device.module = llvm::parseIR(input, problem, context);
  if (!device.module)
    return makeError("cannot read '" + input.getBufferIdentifier() +
                     "': " + problem.getMessage());
  return device;
}

Expected<DeviceModule> readPtx(llvm::MemoryBufferRef input, const Arch &arch) {
  Expected<std::vector<DeviceModule>> devices = loadPTXText(input, Options());
  if (!devices)
    return devices.takeError();
  if (devices->empty())
    return DeviceModule();
  if (devices->front().isUnoptimized)
    Preparer(arch.name()).optimize(*devices->front().module);
  return std::move(devices->front());
}

/// Textbook liveness on the IR as it stands, in 32-bit words.
int64_t plainMaxLive(const llvm::Function &function) {
  using Values = llvm::DenseSet<const llvm::Value *>;
  auto wordsOf = [&](const llvm::Value *value) -> int64_t {
    llvm::Type *type = value->getType();
    if (!llvm::isa<llvm::Instruction>(value) || !type->isSized() ||
        type->isIntegerTy(1))
      return 0;
    return llvm::divideCeil(function.getDataLayout().getTypeSizeInBits(type),
                            32);
  };
  llvm::DenseMap<const llvm::BasicBlock *, Values> liveIn;
  int64_t most = 0;
  for (bool changed = true; std::exchange(changed, false);) {
    for (const llvm::BasicBlock *block : llvm::post_order(&function)) {
      Values live;
      int64_t words = 0;
      auto use = [&](const llvm::Value *value) {
        if (int64_t size = wordsOf(value);
            size > 0 && live.insert(value).second)
          words += size;
      };
      for (const llvm::BasicBlock *next : llvm::successors(block)) {
        llvm::for_each(liveIn[next], use);
        for (const llvm::PHINode &phi : next->phis())
          use(phi.getIncomingValueForBlock(block));
      }
      for (const llvm::Instruction &instruction : llvm::reverse(*block)) {
        most = std::max(most, words);
        words -= live.erase(&instruction) ? wordsOf(&instruction) : 0;
        if (!llvm::isa<llvm::PHINode>(instruction))
          llvm::for_each(instruction.operand_values(), use);
      }
      changed |= live.size() != liveIn[block].size();
      liveIn[block] = std::move(live);
    }
  }
  return most;
}

} // namespace

Expected<Corpus> loadCorpus(ArrayRef<std::string> modules, const Arch &arch,
                            const CorpusOptions &options) {
  Expected<Toolkit> toolkit = findToolkit();
  if (!toolkit)
    return toolkit.takeError();
  Corpus corpus;
  std::set<std::tuple<std::string, int64_t, int64_t>> seen;
  for (const std::string &path : modules) {
    Expected<std::string> bytes = readFile(path);
    if (!bytes)
      return bytes.takeError();
    llvm::LLVMContext context;
    bool isPtx = isPTXText({*bytes, path});
    Expected<DeviceModule> device =
        isPtx ? readPtx({*bytes, path}, arch) : readIR({*bytes, path}, context);
    if (!device)
      return device.takeError();
    llvm::Module *module = device->module.get();
    Expected<Truth> truth = module ? findTruth(*module, *bytes, isPtx, arch,
                                               *toolkit, options.cacheFolder)
                                   : Truth();
    if (!truth)
      return truth.takeError();
    ++(truth->kernels.empty() ? corpus.skippedFiles : corpus.files);
    if (truth->kernels.empty())
      continue;
    corpus.compileSeconds += truth->seconds;

    std::vector<Sample> samples;
    Clock::time_point created = Clock::now();
    Preparer preparer(arch.name());
    corpus.estimateSeconds += secondsSince(created);
    for (const TruthEntry &entry : truth->kernels) {
      llvm::Function *function = module->getFunction(entry.symbol);
      if (!function || function->isDeclaration())
        continue;
      Sample sample{path,
                    entry.symbol,
                    readBounds(*function),
                    {},
                    measureShared(*function).staticBytes,
                    plainMaxLive(*function),
                    entry.counts};
      Clock::time_point start = Clock::now();
      preparer.flatten(*function);
      sample.profile =
          profilePressure(selectInstructions(*function, arch), arch);
      estimateRegisters(sample.profile, arch, sample.bounds,
                        fittedRegisterModel(arch));
      corpus.estimateSeconds += secondsSince(start);
      if (seen.emplace(entry.symbol, entry.counts.registers, sample.maxLive)
              .second)
        samples.push_back(std::move(sample));
    }
    size_t kept = std::min<size_t>(samples.size(), options.mostKernelsPerFile);
    for (size_t each = 0; each < kept; ++each)
      corpus.samples.push_back(
          std::move(samples[each * samples.size() / kept]));
  }
  if (corpus.samples.empty())
    return makeError("no kernel of the input compiles for " + arch.name());
  return corpus;
}

} // namespace kopt::bench
