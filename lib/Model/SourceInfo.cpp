// Maps instructions and values back to the lines and names that the kernel's
// author wrote, through LLVM's debug information. After inlining, an
// instruction's own location is often in a header of the toolkit or the
// compiler, so those frames are skipped in favour of the line that called them.
#include "kernel-opt/Model/SourceInfo.h"

#include "kernel-opt/Support/System.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/DebugProgramInstruction.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace kopt {

static std::string pathOf(const llvm::DIFile *file) {
  if (!file)
    return "";
  StringRef name = file->getFilename(), folder = file->getDirectory();
  return llvm::sys::path::is_absolute(name) || folder.empty() || folder == "."
             ? name.str()
             : joinPath(folder, name);
}

/// Whether `path` looks like a header of clang, Triton, the C++ library, the
/// CUDA toolkit or our Ascend C declarations.
static bool isLibraryPath(StringRef path) {
  return path.contains("/lib/clang/") || path.contains("/triton/language/") ||
         path.contains("/share/kernel-opt/ascend/") ||
         path.contains("/include/c++/") || path.contains("/include/cccl/") ||
         (path.starts_with("/") &&
          path.split("/cuda").second.contains("/include/"));
}

/// Some installations link the toolkit's headers into a general folder, such as
/// /usr/local/include, where only the link's target tells what they are.
static bool isLibraryFile(StringRef path) {
  thread_local llvm::StringMap<bool> known;
  auto [entry, isNew] = known.try_emplace(path);
  llvm::SmallString<128> target;
  if (isNew)
    entry->second =
        isLibraryPath(path) ||
        (llvm::sys::path::is_absolute(path) &&
         !llvm::sys::fs::real_path(path, target) && isLibraryPath(target));
  return entry->second;
}

Location locationOf(const llvm::DILocation *location) {
  for (; location; location = location->getInlinedAt()) {
    std::string path = pathOf(location->getFile());
    if (location->getLine() > 0 &&
        (!isLibraryFile(path) || !location->getInlinedAt()))
      return {path, location->getLine(), location->getColumn()};
  }
  return {};
}

Location locationOf(const llvm::DIFile *file, unsigned line) {
  return {pathOf(file), line};
}

std::vector<Note> callersOf(const llvm::Instruction &instruction) {
  std::vector<Note> notes;
  bool isInUserCode = false;
  for (const llvm::DILocation *frame = instruction.getDebugLoc().get();
       frame && frame->getInlinedAt(); frame = frame->getInlinedAt()) {
    isInUserCode |=
        frame->getLine() > 0 && !isLibraryFile(pathOf(frame->getFile()));
    const llvm::DILocation *call = frame->getInlinedAt();
    StringRef name = frame->getScope()->getSubprogram()->getName();
    if (isInUserCode && call->getLine() > 0 &&
        !isLibraryFile(pathOf(call->getFile())))
      notes.push_back({name.empty() ? "called here"
                                    : ("in '" + name + "', called here").str(),
                       locationOf(call)});
  }
  return notes;
}

Location locationOf(const llvm::Instruction &instruction) {
  if (Location own = locationOf(instruction.getDebugLoc().get()))
    return own;
  for (const llvm::User *user : instruction.users())
    if (Location borrowed = locationOf(
            llvm::cast<llvm::Instruction>(user)->getDebugLoc().get()))
      return borrowed;
  return {};
}

Location locationOf(const llvm::Function &function) {
  if (const llvm::DISubprogram *subprogram = function.getSubprogram())
    return {pathOf(subprogram->getFile()), subprogram->getLine(), 0};
  return {function.getParent()->getModuleIdentifier()};
}

std::string variableName(const llvm::Value &value) {
  if (llvm::isa<llvm::GlobalVariable>(value))
    return variableNameOf(value.getName());
  if (llvm::isa<llvm::Constant>(value))
    return "";
  SmallVector<llvm::DbgVariableRecord *> records;
  llvm::findDbgUsers(const_cast<llvm::Value *>(&value), records);
  // A record that computes with the value, as in `i + 1`, names something else.
  llvm::erase_if(records, [](const llvm::DbgVariableRecord *record) {
    const llvm::DILocalVariable *variable = record->getVariable();
    return record->getExpression()->isImplicit() || variable->isArtificial() ||
           isLibraryFile(pathOf(variable->getFile()));
  });
  // Prefer the kernel's own name for the value to that of an inlined function,
  // and then the earliest declaration.
  auto *best = llvm::min_element(records, [](const auto *a, const auto *b) {
    auto rank = [](const llvm::DbgVariableRecord *record) {
      return std::pair(record->getDebugLoc().getInlinedAt() != nullptr,
                       record->getVariable()->getLine());
    };
    return rank(a) < rank(b);
  });
  return best == records.end() ? "" : (*best)->getVariable()->getName().str();
}

} // namespace kopt
