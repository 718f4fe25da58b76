// The host interpreter: globals and static variables that are not constant.
//
// One that the file never changes is read from its initialiser, like a
// constant. Each other is an object that lives as long as the run, and that a
// call of the program's own code forgets unless it is entered.
#include "Frontend/Host/HostInterpreter.h"

#include "clang/AST/Attr.h"
#include "clang/Basic/SourceManager.h"

namespace kopt::host {

using clang::dyn_cast;

static void findPointerGlobals(const clang::DeclContext &scope,
                               const clang::ASTContext &context,
                               llvm::SetVector<const clang::VarDecl *> &found) {
  constexpr size_t mostGlobals = 128;
  for (const clang::Decl *declaration : scope.decls()) {
    if (!llvm::isa<clang::VarDecl, clang::NamespaceDecl,
                   clang::LinkageSpecDecl>(declaration) ||
        context.getSourceManager().isInSystemHeader(declaration->getLocation()))
      continue;
    const auto *variable = dyn_cast<clang::VarDecl>(declaration);
    if (!variable)
      findPointerGlobals(*llvm::cast<clang::DeclContext>(declaration), context,
                         found);
    else if (variable->getIdentifier() && !variable->isTemplated() &&
             !variable->getType().isConstant(context) &&
             !variable->hasAttr<clang::CUDADeviceAttr>() &&
             !variable->hasAttr<clang::CUDAConstantAttr>() &&
             holdsPointer(variable->getType()) && found.size() < mostGlobals)
      found.insert(variable->getCanonicalDecl());
  }
}

void HostInterpreter::declareGlobals() {
  constexpr size_t mostGlobals = 256;
  const GlobalUses &uses = index.globalUses();
  if (!trackedGlobals) {
    findPointerGlobals(*context.getTranslationUnitDecl(), context,
                       trackedGlobals.emplace());
    for (const clang::VarDecl *global : llvm::make_first_range(uses.all()))
      if (!uses.isFixed(*global) && trackedGlobals->size() < mostGlobals)
        trackedGlobals->insert(global);
  }
  globalPlaces.clear();
  for (const clang::VarDecl *global : *trackedGlobals) {
    Place place = globalPlaces[global] = memory.allocate(global->getName());
    memory.forget(state, place, isInputGlobal(*global));
    if (uses.all().lookup(global) == GlobalUse::Escapes ||
        holdsPointer(global->getType()))
      addressOf(place);
  }
}

bool HostInterpreter::isInputGlobal(const clang::VarDecl &global) const {
  const GlobalUses &uses = index.globalUses();
  return uses.all().lookup(&global) == GlobalUse::Read &&
         !uses.hasFixedStart(global);
}

void HostInterpreter::initializeGlobals() {
  if (index.runsCodeBeforeMain())
    return;
  frames.emplace_back();
  for (const auto &[global, place] : globalPlaces)
    if (index.globalUses().hasFixedStart(*global) &&
        !isDeclaredInHeader(*global->getInitializingDeclaration())) {
      initialize(place, *global->getAnyInitializer());
    }
  frames.pop_back();
}

void HostInterpreter::forgetGlobals() {
  for (const auto &[global, place] : globalPlaces) {
    // Two pointers into one buffer may well stay so, and that overlap must not
    // be assumed away.
    std::vector<std::pair<Place, Address>> overlaps;
    for (auto entry = state.memory.lower_bound(place);
         entry != state.memory.end() && entry->first.object == place.object;
         ++entry) {
      Address kept;
      for (const Target &target : entry->second.address)
        if (target.isDoubtful ||
            llvm::any_of(state.memory, [&](const auto &other) {
              return other.first != entry->first && other.first.object &&
                     other.first.object <= globalPlaces.size() &&
                     llvm::any_of(other.second.address,
                                  [&](const Target &each) {
                                    return each.buffer == target.buffer;
                                  });
            }))
          kept.push_back({target.buffer, target.offsetBytes, /*condition=*/{},
                          /*isAllocation=*/false, /*isDoubtful=*/true});
      if (!kept.empty())
        overlaps.emplace_back(entry->first, std::move(kept));
    }
    memory.forget(state, place, isInputGlobal(*global));
    for (auto &[part, address] : overlaps) {
      address.push_back({Memory::read(state, part).name, 0, /*condition=*/{}});
      memory.replace(state, part, Value::handle(std::move(address)));
    }
  }
}

void HostInterpreter::forgetReachable() {
  for (const Place &global : llvm::make_second_range(globalPlaces))
    if (!state.escaped.contains(global.object))
      memory.doubt(state, global.object);
  memory.forgetEscaped(state);
}

} // namespace kopt::host
