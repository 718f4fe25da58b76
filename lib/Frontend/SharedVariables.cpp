// A deferred `__shared__` variable carries an annotation, which template
// instantiation copies, until the parse is over.
#include "kernel-opt/Frontend/SharedVariables.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/DynamicRecursiveASTVisitor.h"

namespace kopt {

using namespace clang;

static constexpr llvm::StringLiteral marker = "kopt.shared";

void markShared(VarDecl &variable) {
  ASTContext &context = variable.getASTContext();
  QualType element = context.getBaseElementType(variable.getType());
  const CXXRecordDecl *record = element->getAsCXXRecordDecl();
  bool mayBeRefused =
      !variable.hasExternalStorage() && (record || element->isDependentType());
  if (mayBeRefused && variable.isLocalVarDecl()) {
    variable.setStorageClass(SC_None);
    variable.addAttr(AnnotateAttr::CreateImplicit(context, marker, nullptr, 0));
    return;
  }
  variable.addAttr(CUDASharedAttr::CreateImplicit(context));
  if (mayBeRefused)
    variable.addAttr(LoaderUninitializedAttr::CreateImplicit(context));
}

namespace {

class Finisher : public DynamicRecursiveASTVisitor {
public:
  Finisher() {
    ShouldVisitTemplateInstantiations = ShouldVisitImplicitCode = true;
  }

  bool VisitVarDecl(VarDecl *variable) override {
    if (llvm::none_of(variable->specific_attrs<AnnotateAttr>(),
                      [](const AnnotateAttr *note) {
                        return note->getAnnotation() == marker;
                      }))
      return true;
    variable->dropAttr<AnnotateAttr>();
    variable->setInit(nullptr);
    variable->setStorageClass(SC_Static);
    variable->addAttr(
        CUDASharedAttr::CreateImplicit(variable->getASTContext()));
    return true;
  }
};

} // namespace

void finishSharedVariables(ASTContext &context) {
  if (context.Idents.find("kopt_shared") != context.Idents.end())
    Finisher().TraverseAST(context);
}

} // namespace kopt
