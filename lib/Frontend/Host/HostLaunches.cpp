// Chooses the functions at which the host interpreter starts.
//
// A function that this file only calls by name is reached through those calls,
// with their arguments. One that another file of the project calls is run on
// that call's arguments. Any other function that leads to a launch is run on
// unknown arguments, and so is one that the interpreter declined to enter.
//
// Files that were not read may call what a header declares, and may launch the
// kernels whose addresses leave this file. Each of those is an unread launch.
#include "Frontend/Host/HostInterpreter.h"

#include "clang/AST/Attr.h"
#include "clang/Basic/SourceManager.h"

namespace kopt {

using clang::FunctionDecl;

Location locationOf(clang::SourceLocation location,
                    const clang::SourceManager &sources) {
  clang::PresumedLoc place =
      sources.getPresumedLoc(sources.getFileLoc(location));
  return place.isValid()
             ? Location{place.getFilename(), place.getLine(), place.getColumn()}
             : Location();
}

HostAnalysis analyzeHostCode(clang::ASTContext &context,
                             const SymbolNamer &symbolOf,
                             const HostFacts *foreign) {
  return host::interpretHostCode(
      context, host::HostIndex(context, symbolOf, foreign), symbolOf, foreign);
}

HostAnalysis host::interpretHostCode(clang::ASTContext &context,
                                     const HostIndex &index,
                                     const SymbolNamer &symbolOf,
                                     const HostFacts *foreign) {
  host::LaunchRecorder recorder(symbolOf);
  host::HostInterpreter interpreter(context, index, recorder);
  // This file is a library whose users were not read.
  bool hasUnreadUsers = !foreign && !index.hasMain();

  llvm::DenseSet<const FunctionDecl *> roots;
  for (const FunctionDecl *function : index.relevantFunctions()) {
    bool isCalledElsewhere = false;
    if (isExported(*function) &&
        !context.getSourceManager().isInSystemHeader(function->getLocation())) {
      std::string symbol = symbolOf(*function);
      recorder.addExport(*function);
      for (const LauncherCall &call :
           foreign ? ArrayRef(foreign->calls) : ArrayRef<LauncherCall>())
        if (call.symbol == symbol) {
          interpreter.runRoot(*function, &call);
          isCalledElsewhere = true;
        }
    }
    if (!isCalledElsewhere && !index.isOnlyCalledDirectly(*function) &&
        roots.insert(function).second)
      interpreter.runRoot(*function);
  }
  for (const clang::VarDecl *global : index.relevantGlobals())
    interpreter.runInitializer(*global);
  // The list grows as these functions skip calls of their own.
  for (size_t next = 0; next != interpreter.skippedFunctions().size();)
    if (const FunctionDecl *function = interpreter.skippedFunctions()[next++];
        function && roots.insert(function).second)
      interpreter.runRoot(*function);

  for (const FunctionDecl *function : index.relevantFunctions())
    if ((index.isLeaked(*function) ||
         (hasUnreadUsers && isExported(*function) &&
          (function->isExternC() || host::isDeclaredInHeader(*function)))) &&
        roots.insert(function).second)
      interpreter.runForUnreadCallers(*function);

  auto addUnread = [&](const FunctionDecl &kernel, clang::SourceLocation site) {
    if (!kernel.isDependentContext())
      recorder.addUnreadLaunch(kernel,
                               locationOf(site, context.getSourceManager()));
  };
  for (auto [kernel, site] : index.kernelFlow().escapes())
    addUnread(*kernel, site);
  for (const FunctionDecl *kernel : index.kernels()) {
    if (isExported(*kernel))
      recorder.addExport(*kernel);
    if (hasUnreadUsers && host::isDeclaredInHeader(*kernel))
      addUnread(*kernel, kernel->getFirstDecl()->getLocation());
    // A function that clang cannot read may have been handed its address.
    else if (index.hasBrokenCode() && index.isAddressTaken(*kernel))
      addUnread(*kernel, kernel->getLocation());
  }
  return {recorder.finish(), index.kernels(), index.deviceCode()};
}

} // namespace kopt
