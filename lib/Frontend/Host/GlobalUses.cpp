#include "Frontend/Host/GlobalUses.h"

#include "Frontend/Host/HostIndex.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/ExprCXX.h"
#include "clang/AST/StmtCXX.h"
#include "clang/Basic/SourceManager.h"

namespace kopt::host {

using namespace clang;

bool holdsPointer(QualType type, unsigned depth) {
  constexpr unsigned deepest = 4;
  const clang::Type *element = type->getBaseElementTypeUnsafe();
  const clang::RecordDecl *record = element->getAsRecordDecl();
  if (!record)
    return element->isObjectPointerType() || element->isVoidPointerType();
  return depth < deepest &&
         llvm::any_of(
             record->fields(),
             [&](const clang::FieldDecl *field) {
               return holdsPointer(field->getType(), depth + 1);
             });
}

/// The object of which `part` is a field or an element, or else `part`.
static const Stmt *wholeOf(const clang::Expr &part) {
  const clang::Expr *inner = part.IgnoreParens();
  if (const auto *member = dyn_cast<MemberExpr>(inner);
      member && !member->isArrow() && isa<FieldDecl>(member->getMemberDecl()))
    return wholeOf(*member->getBase());
  if (const auto *element = dyn_cast<ArraySubscriptExpr>(inner))
    if (const clang::Expr *array = element->getBase()->IgnoreParenImpCasts();
        array->getType()->isArrayType())
      return wholeOf(*array);
  return inner;
}

/// Notes the operands that `statement` only reads or assigns.
static void classifyOperands(const Stmt &statement,
                             llvm::DenseMap<const Stmt *, GlobalUse> &found) {
  std::function<void(const clang::Expr *)> read = [&](const clang::Expr *part) {
    if (const auto *choice =
            dyn_cast<ConditionalOperator>(part->IgnoreParens())) {
      read(choice->getTrueExpr());
      read(choice->getFalseExpr());
    }
    found[wholeOf(*part)] = GlobalUse::Read;
  };
  if (const auto *cast = dyn_cast<ImplicitCastExpr>(&statement)) {
    QualType type = cast->getType();
    const clang::Expr *array = cast->IgnoreParenImpCasts();
    if (cast->getCastKind() == CK_LValueToRValue ||
        (cast->getCastKind() == CK_NoOp && type.isConstQualified()))
      read(cast->getSubExpr());
    else if (type->isPointerType() && array->getType()->isArrayType() &&
             type->getPointeeType().isConstQualified())
      read(array);
  } else if (const auto *size = dyn_cast<UnaryExprOrTypeTraitExpr>(&statement);
             size && !size->isArgumentType()) {
    read(size->getArgumentExpr());
  } else if (const auto *loop = dyn_cast<CXXForRangeStmt>(&statement)) {
    if (QualType type = loop->getLoopVariable()->getType();
        loop->getRangeInit() &&
        loop->getRangeInit()->getType()->isArrayType() &&
        (!type->isReferenceType() ||
         type.getNonReferenceType().isConstQualified()))
      read(loop->getRangeInit());
  }
}

/// The operand that `statement` assigns, if it is an assignment.
static const clang::Expr *assignedBy(const Stmt *statement) {
  if (const auto *binary = dyn_cast<BinaryOperator>(statement))
    return binary->isAssignmentOp() ? binary->getLHS() : nullptr;
  const auto *unary = dyn_cast<UnaryOperator>(statement);
  return unary && unary->isIncrementDecrementOp() ? unary->getSubExpr()
                                                  : nullptr;
}

static const VarDecl *variableNamedBy(const Stmt *statement) {
  if (const auto *member = dyn_cast<MemberExpr>(statement))
    return dyn_cast<VarDecl>(member->getMemberDecl());
  const auto *name = dyn_cast<DeclRefExpr>(statement);
  return name ? dyn_cast<VarDecl>(name->getDecl()) : nullptr;
}

bool isOnlyRead(const clang::ValueDecl &variable, const Stmt *body) {
  llvm::DenseMap<const Stmt *, GlobalUse> operands;
  for (SmallVector<const Stmt *> work{body}; !work.empty();) {
    const Stmt *statement = work.pop_back_val();
    if (!statement)
      continue;
    // An inner lambda's capture by reference is no use by itself.
    if (const auto *lambda = dyn_cast<LambdaExpr>(statement)) {
      for (auto [captured, initializer] :
           llvm::zip(lambda->captures(), lambda->capture_inits()))
        if (lambda->isInitCapture(&captured))
          work.push_back(initializer);
      work.push_back(lambda->getBody());
      continue;
    }
    classifyOperands(*statement, operands);
    if (isa<CXXConstCastExpr>(statement) ||
        (variableNamedBy(statement) == &variable &&
         !operands.contains(statement)))
      return false;
    llvm::append_range(work, statement->children());
  }
  return true;
}

static bool isMutableOnHost(const VarDecl &variable) {
  const ASTContext &context = variable.getASTContext();
  return variable.hasGlobalStorage() && variable.getIdentifier() &&
         !variable.getType()->isReferenceType() &&
         !variable.getType().isConstant(context) &&
         !variable.hasAttr<CUDADeviceAttr>() &&
         !variable.hasAttr<CUDAConstantAttr>() &&
         !variable.hasAttr<CUDASharedAttr>() &&
         !context.getSourceManager().isInSystemHeader(variable.getLocation());
}

void GlobalUses::scan(const Stmt *root) {
  llvm::DenseMap<const Stmt *, GlobalUse> operands;
  for (SmallVector<const Stmt *> work{root}; !work.empty();) {
    const Stmt *statement = work.pop_back_val();
    if (!statement)
      continue;
    classifyOperands(*statement, operands);
    if (const clang::Expr *target = assignedBy(statement))
      operands[wholeOf(*target)] = GlobalUse::Assigned;
    const VarDecl *variable = variableNamedBy(statement);
    if (variable && variable->hasAttr<CUDAConstantAttr>())
      deviceVariables.insert(variable->getCanonicalDecl());
    if (variable && isMutableOnHost(*variable)) {
      GlobalUse &use = uses[variable->getCanonicalDecl()];
      use = std::max(use, operands.lookup_or(statement, GlobalUse::Escapes));
    }
    if (const auto *member = dyn_cast<CXXDefaultInitExpr>(statement))
      work.push_back(member->getExpr());
    else if (const auto *argument = dyn_cast<CXXDefaultArgExpr>(statement))
      work.push_back(argument->getExpr());
    llvm::append_range(work, statement->children());
  }
}

bool GlobalUses::hasFixedStart(const VarDecl &variable, unsigned depth) const {
  constexpr unsigned deepest = 8;
  const ASTContext &context = variable.getASTContext();
  QualType type = variable.getType();
  const clang::Expr *initializer = variable.getAnyInitializer();
  // A struct that is declared with no initialiser has one that does nothing.
  const auto *construction = dyn_cast_or_null<CXXConstructExpr>(initializer);
  if (!initializer || depth > deepest || holdsPointer(type) ||
      type.isVolatileQualified() || !type.isTriviallyCopyableType(context) ||
      (construction && construction->getNumArgs() == 0 &&
       construction->getConstructor()->isTrivial()))
    return false;
  for (SmallVector<const Stmt *> work{initializer}; !work.empty();) {
    const Stmt *part = work.pop_back_val();
    if (!part)
      continue;
    const auto *call = dyn_cast<CallExpr>(part);
    const auto *made = dyn_cast<CXXConstructExpr>(part);
    const FunctionDecl *callee = call   ? call->getDirectCallee()
                                 : made ? made->getConstructor()
                                        : nullptr;
    if ((call || made) &&
        !(callee && (callee->isConstexpr() || callee->isTrivial() ||
                     (made && context.getSourceManager().isInSystemHeader(
                                  callee->getLocation())))))
      return false;
    if (const VarDecl *other = variableNamedBy(part);
        other && !other->isUsableInConstantExpressions(context) &&
        !isFixed(*other, depth + 1))
      return false;
    llvm::append_range(work, part->children());
  }
  return true;
}

bool GlobalUses::isFixed(const VarDecl &variable, unsigned depth) const {
  const auto *use = uses.find(variable.getCanonicalDecl());
  const VarDecl *definition = variable.getDefinition();
  return use != uses.end() && use->second == GlobalUse::Read && definition &&
         !isDeclaredInHeader(*definition) &&
         (!definition->isExternallyVisible() || definition->isStaticLocal() ||
          variable.getASTContext().getSourceManager().isInMainFile(
              definition->getLocation())) &&
         hasFixedStart(variable, depth);
}

} // namespace kopt::host
