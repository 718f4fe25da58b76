#include "Frontend/Host/LibraryCalls.h"

#include "kernel-opt/Support/Basics.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/DeclTemplate.h"
#include "clang/Basic/SourceManager.h"
#include "llvm/Support/Path.h"

namespace kopt::host {

using namespace clang;

StringRef nameOf(const NamedDecl &declaration) {
  return declaration.getIdentifier() ? declaration.getName() : "";
}

static bool isStandard(const Decl &declaration) {
  for (const DeclContext *scope = declaration.getDeclContext(); scope;
       scope = scope->getParent())
    if (const auto *space = dyn_cast<NamespaceDecl>(scope);
        space && (space->isStdNamespace() || nameOf(*space) == "__gnu_cxx"))
      return true;
  return false;
}

/// Whether a class of the C++ library holds only what its template arguments
/// name, unlike std::function or std::thread.
static bool hidesNothing(StringRef name) {
  return name.starts_with("basic_") || name.starts_with("_Set") ||
         name.ends_with("_clock") || name.ends_with("_engine") ||
         name.ends_with("_distribution") ||
         llvm::is_contained({"vector", "array", "pair", "map", "set", "less",
                             "initializer_list", "allocator", "char_traits",
                             "__normal_iterator", "__wrap_iter", "ios_base",
                             "duration", "time_point", "ratio",
                             "random_device"},
                            name);
}

bool isSelfContained(QualType type, unsigned depth) {
  constexpr unsigned deepest = 6;
  const Type *element = type->getBaseElementTypeUnsafe();
  if (depth > deepest || element->isReferenceType() ||
      element->isFunctionType() || element->isMemberPointerType())
    return false;
  if (element->isPointerType())
    return isSelfContained(element->getPointeeType(), depth + 1);
  const CXXRecordDecl *record = element->getAsCXXRecordDecl();
  if (!record)
    return true;
  if (!isStandard(*record))
    return record->hasDefinition() && record->getNumBases() == 0 &&
           !record->isLambda() &&
           llvm::all_of(record->decls(), [&](const Decl *member) {
             const auto *field = dyn_cast<FieldDecl>(member);
             return field ? isSelfContained(field->getType(), depth + 1)
                          : member->isImplicit() || isa<AccessSpecDecl>(member);
           });
  const auto *instance = dyn_cast<ClassTemplateSpecializationDecl>(record);
  return hidesNothing(nameOf(*record)) &&
         (!instance ||
          llvm::all_of(
              instance->getTemplateArgs().asArray(),
              [&](const TemplateArgument &argument) {
                return argument.getKind() == TemplateArgument::Integral ||
                       (argument.getKind() == TemplateArgument::Type &&
                        isSelfContained(argument.getAsType(), depth + 1));
              }));
}

bool isSelfContained(const FunctionDecl &callee) {
  const auto *method = dyn_cast<CXXMethodDecl>(&callee);
  auto isPlain = [](QualType type) {
    return isSelfContained(type.getNonReferenceType());
  };
  // The functions that `<<` takes are manipulators, such as std::endl.
  bool isOutput = callee.getOverloadedOperator() == OO_LessLess;
  return isStandard(callee) && isPlain(callee.getReturnType()) &&
         (!method || isPlain(callee.getASTContext().getCanonicalTagType(
                         method->getParent()))) &&
         llvm::all_of(callee.parameters(), [&](const ParmVarDecl *parameter) {
           return isPlain(parameter->getType()) ||
                  (isOutput && parameter->getType()->isFunctionPointerType());
         });
}

bool isOfPyTorch(const Decl &declaration) {
  const NamespaceDecl *outermost = nullptr;
  for (const DeclContext *scope = declaration.getDeclContext(); scope;
       scope = scope->getParent())
    if (const auto *space = dyn_cast<NamespaceDecl>(scope))
      outermost = space;
  auto isOneOf = [](StringRef name) {
    return llvm::is_contained({"at", "ATen", "c10", "torch"}, name);
  };
  if (!outermost || !isOneOf(nameOf(*outermost)))
    return false;
  // An extension may put its own functions into those namespaces too.
  const SourceManager &sources = declaration.getASTContext().getSourceManager();
  SourceLocation place = sources.getExpansionLoc(declaration.getLocation());
  StringRef file = sources.getFilename(place);
  return !sources.isInMainFile(place) &&
         (sources.isInSystemHeader(place) ||
          std::any_of(
              llvm::sys::path::begin(file), llvm::sys::path::end(file),
              [&](StringRef part) { return isOneOf(part.split('.').first); }));
}

bool resizesNoTensor(const FunctionDecl &callee) {
  StringRef name = nameOf(callee);
  const auto *method = dyn_cast<CXXMethodDecl>(&callee);
  if (isStandard(callee))
    return method && (hidesNothing(nameOf(*method->getParent())) ||
                      nameOf(*method->getParent()) == "optional");
  // By PyTorch's convention, these are the operations that work in place.
  bool mayResize = (name.ends_with("_") &&
                    !llvm::is_contained({"zero_", "fill_", "copy_"}, name)) ||
                   name.contains("_out") || name.contains("resize") ||
                   name.starts_with("set_") ||
                   callee.getOverloadedOperator() == OO_Call;
  // The dispatch macros call `::detail::scalar_type`.
  return (isOfPyTorch(callee) && !mayResize) ||
         (name == "scalar_type" &&
          callee.getQualifiedNameAsString() == "detail::scalar_type");
}

bool resizesNoTensor(QualType type) {
  const CXXRecordDecl *record = type->getAsCXXRecordDecl();
  return record && record->hasDefinition() && record->getDestructor() &&
         resizesNoTensor(*record->getDestructor());
}

bool writesNothing(const FunctionDecl &callee) {
  StringRef name = nameOf(callee);
  return name == "printf" || name == "fprintf" ||
         name.starts_with("cudaMemPrefetch") ||
         name.starts_with("cudaMemAdvise") ||
         name.starts_with("cudaStreamAttachMem");
}

bool readsInput(const FunctionDecl &callee) {
  StringRef name = nameOf(callee);
  return name.starts_with("ato") || name.starts_with("sto") ||
         name.starts_with("strto") || name.ends_with("scanf") ||
         name.ends_with("read") ||
         callee.getOverloadedOperator() == OO_GreaterGreater;
}

} // namespace kopt::host
