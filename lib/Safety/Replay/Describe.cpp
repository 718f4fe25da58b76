#include "Safety/Replay/Describe.h"

#include "Model/Normalize/CheckedLocals.h"
#include "Safety/Buffers.h"
#include "kernel-opt/Model/SourceInfo.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Support/FormatVariadic.h"

namespace kopt {

using llvm::formatv;
using Kind = Question::Kind;

std::string describeBytes(int64_t bytes) {
  constexpr double giga = 1e9, mega = 1e6;
  auto count = static_cast<double>(bytes);
  return count >= giga   ? formatv("{0:f1} GB", count / giga).str()
         : count >= mega ? formatv("{0:f1} MB", count / mega).str()
                         : counted(bytes, "byte");
}

static std::string threadOf(const Scenario &scenario, unsigned thread) {
  auto ids = [](const Dim3 &id) {
    return formatv("({0},{1},{2})", id[0], id[1], id[2]).str();
  };
  const Dim3 &block = scenario.blockIdOf(thread);
  return "thread " + ids(scenario.threadIdOf(thread)) +
         (block == Dim3(0, 0, 0) ? "" : " of block " + ids(block));
}

static std::string launchOf(const SyncModel &model, const Question &question,
                            const Scenario &scenario) {
  Terms used = variablesOf(question.condition(), OnArgument);
  Strings values{"block " + scenario.block.str(),
                 "grid " + scenario.grid.str()};
  for (auto [input, value] : llvm::zip(model.inputs, scenario.inputs))
    if (llvm::is_contained(used, input.term) ||
        (input.term.constant() && !input.offsetBytes &&
         model.kernel.getArg(input.parameter)->getType()->isIntegerTy()))
      values.push_back(input.name + " = " + std::to_string(value));
  return "with " + llvm::join(values, ", ");
}

static std::string bytesOf(const Sighting &sighting) {
  return sighting.bytes <= 1
             ? formatv("byte {0}", grouped(sighting.offsetBytes)).str()
             : formatv("bytes {0} to {1}", grouped(sighting.offsetBytes),
                       grouped(sighting.offsetBytes + sighting.bytes - 1))
                   .str();
}

static void describeAccess(Diagnostic &fault, const Kernel &kernel,
                           const Question &question, const std::string &thread,
                           const Sighting &sighting) {
  const MemoryObject &object = *question.event->object;
  const Buffer &buffer = question.buffer;
  std::string name = quotedName(object),
              noun = sighting.writes ? "write" : "read";
  bool isInside = buffer.start->value != 0;
  // Pointers into one buffer are one object, which has the first one's name.
  const llvm::Value *address = llvm::getLoadStorePointerOperand(sighting.site);
  if (const auto *parameter = llvm::dyn_cast_or_null<llvm::Argument>(
          address ? objectBehind(address) : nullptr);
      parameter && parameter != object.value) {
    name =
        "the buffer of '" + kernel.parameterNames[parameter->getArgNo()] + "'";
    isInside = false;
  }
  std::string action =
      formatv("{0} {1}s {2} of {3}{4}", thread, noun, bytesOf(sighting),
              isInside ? "the buffer of " : "", name);
  if (question.kind == Kind::Bounds) {
    fault.id = "out-of-bounds";
    fault.message = formatv("{0} {1} {2}", noun,
                            sighting.offsetBytes < 0 || !buffer.bytes
                                ? "before the start of"
                                : "past the end of",
                            name);
    fault.related.push_back({action, fault.location});
  } else {
    int64_t alignment = neededAlignment(*sighting.site);
    fault.id = "misaligned-access";
    fault.message = formatv("{0} of {1} is not aligned to {2} bytes", noun,
                            name, alignment);
    fault.related.push_back({action, fault.location});
  }
  if (!buffer.bytes && !buffer.location)
    return;
  bool isDynamic = object.space == Space::Shared && !object.bytes;
  std::string size =
      buffer.bytes ? counted(buffer.bytes->value, "byte") : "its memory";
  fault.related.push_back(
      {isDynamic ? "the launch gives " + name + " " + size +
                       " of dynamic shared memory"
       : isInside
           ? formatv("{0} points to byte {1} of a buffer that gets {2} here",
                     name, grouped(buffer.start->value), size)
                 .str()
           : name + " gets " + size + " here",
       buffer.location ? buffer.location : fault.location});
}

static std::string nounOfUse(const llvm::Instruction &use, bool mayStore) {
  return llvm::isa<llvm::BranchInst>(use)     ? "a branch"
         : mayStore && use.mayWriteToMemory() ? "a store"
                                              : "an address";
}

static void describeOverflow(Diagnostic &fault, const std::string &thread,
                             const Sighting &sighting) {
  const llvm::Instruction &site = *sighting.site;
  unsigned bits = site.getType()->getIntegerBitWidth();
  bool isCut = llvm::isa<llvm::TruncInst>(site);
  std::string type =
      formatv("{0} {1}-bit integer",
              sighting.isSigned ? "a signed" : "an unsigned", bits);
  fault.id = "index-overflow";
  fault.message =
      isCut ? "an index is truncated to " + type : "an index overflows " + type;
  fault.related.push_back(
      {thread + " computes " + grouped(sighting.value), fault.location});
  fault.related.push_back(
      {"the wrapped value reaches " + nounOfUse(*sighting.use, false) + " here",
       locationOf(*sighting.use)});
  StringRef wideType = sighting.isSigned ? "int64_t" : "size_t";
  // Triton and CuTe DSL each have their own name for the type.
  if (StringRef(fault.location.file).ends_with(".py"))
    wideType = "int64";
  fault.related.push_back(
      {isCut ? "keep the value in a wider type"
             : formatv("cast an operand to '{0}' here, and keep the result in "
                       "64 bits",
                       wideType)
                   .str(),
       fault.location});
}

static void describeUnwritten(Diagnostic &fault, const std::string &thread,
                              const Sighting &sighting) {
  std::string use = nounOfUse(*sighting.use, /*mayStore=*/true);
  fault.id = "uninitialized-read";
  fault.message =
      "a value of " + sighting.variable + " that nothing wrote reaches " + use;
  if (!sighting.isShared) {
    fault.related.push_back({sighting.variable + " is declared here, and " +
                                 thread + " leaves it unwritten",
                             locationOf(*sighting.site)});
    return;
  }
  fault.related.push_back(
      {thread + " reads " + bytesOf(sighting) + " of " + sighting.variable,
       fault.location});
  fault.related.push_back(
      {"the value reaches " + use + " here", locationOf(*sighting.use)});
}

Diagnostic describeUnsafety(const SyncModel &model, const Kernel &kernel,
                            const Question &question, const Scenario &scenario,
                            const Sighting &sighting) {
  // A local variable's mark is at its declaration.
  const llvm::Instruction &site =
      markOf(*sighting.site) ? *sighting.use : *sighting.site;
  Diagnostic fault{.severity = Severity::Error, .location = locationOf(site)};
  std::string thread = threadOf(scenario, sighting.thread);
  if (question.kind == Kind::Overflow)
    describeOverflow(fault, thread, sighting);
  else if (question.kind == Kind::Unwritten)
    describeUnwritten(fault, thread, sighting);
  else
    describeAccess(fault, kernel, question, thread, sighting);
  llvm::append_range(fault.related, callersOf(site));
  fault.related.push_back(
      {launchOf(model, question, scenario), fault.location});
  return fault;
}

std::string describeDoubt(const Question &question) {
  const MemoryObject *object = question.event->object;
  std::string name = object ? quotedName(*object) : "a local variable";
  if (question.kind == Kind::Unwritten)
    return "a value of " + name + " may be used before it is written";
  std::string cause = question.violation.dependsOn(OnData)
                          ? ", since it depends on values in memory, or on "
                            "arithmetic that is not modelled"
                          : "";
  return question.kind == Kind::Overflow ? "an index may overflow" + cause
         : question.kind == Kind::Bounds
             ? "an index may leave " + name + cause
             : "an access to " + name + " may be misaligned" + cause;
}

} // namespace kopt
