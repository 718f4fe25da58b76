// Rewrites the calls that carry the scope of an atomic built-in.
#include "Frontend/AtomicScopes.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

namespace kopt {

using namespace llvm;

/// By the values of `__NV_THREAD_SCOPE_*`. The system's scope has a name too,
/// because the verifier takes an update without one for a relaxed `atomicAdd`.
static constexpr StringRef scopeNames[] = {"singlethread", "block", "cluster",
                                           "device", "system"};

static SmallVector<CallInst *> findMarkers(Module &module) {
  SmallVector<CallInst *> markers;
  if (Function *marker = module.getFunction("__kopt_atomic_scope"))
    for (User *user : marker->users())
      if (auto *call = dyn_cast<CallInst>(user);
          call && call->getCalledFunction() == marker &&
          call->arg_size() == 2 &&
          call->getType() == call->getArgOperand(0)->getType())
        markers.push_back(call);
  return markers;
}

bool hasAtomicScopes(Module &module) { return !findMarkers(module).empty(); }

void applyAtomicScopes(Module &module) {
  for (CallInst *marker : findMarkers(module)) {
    const auto *number = dyn_cast<ConstantInt>(marker->getArgOperand(1));
    // nvcc rejects any other scope. The narrowest one orders the least.
    SyncScope::ID scope = module.getContext().getOrInsertSyncScopeID(
        scopeNames[number && number->getValue().ult(std::size(scopeNames))
                       ? number->getZExtValue()
                       : 0]);
    if (auto *fence = dyn_cast<FenceInst>(marker->getNextNode()))
      fence->setSyncScopeID(scope);
    for (User *user : marker->users())
      if (auto *access = cast<Instruction>(user); access->isAtomic())
        setAtomicSyncScopeID(access, scope);
  }
  dropAtomicScopes(module);
}

void dropAtomicScopes(Module &module) {
  for (CallInst *marker : findMarkers(module)) {
    marker->replaceAllUsesWith(marker->getArgOperand(0));
    marker->eraseFromParent();
  }
}

} // namespace kopt
