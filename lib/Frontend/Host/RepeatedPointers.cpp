#include "Frontend/Host/RepeatedPointers.h"

#include "clang/AST/ExprCXX.h"

namespace kopt::host {

using namespace clang;

/// Whether `call` gives the same result twice in a row, going by the
/// conventions of containers.
static bool isAccessor(const CallExpr &call) {
  const auto *method = dyn_cast_or_null<CXXMethodDecl>(call.getDirectCallee());
  return method && (llvm::is_contained({OO_Subscript, OO_Arrow, OO_Star},
                                       method->getOverloadedOperator()) ||
                    isa<CXXConversionDecl>(method) ||
                    (method->getIdentifier() &&
                     llvm::is_contained({"at", "front", "back", "data", "get"},
                                        method->getName())));
}

static bool isRepeatable(const Stmt *root) {
  for (SmallVector<const Stmt *> work{root}; !work.empty();)
    if (const Stmt *part = work.pop_back_val()) {
      const auto *call = dyn_cast<CallExpr>(part);
      const auto *binary = dyn_cast<BinaryOperator>(part);
      const auto *unary = dyn_cast<UnaryOperator>(part);
      if ((call && !isAccessor(*call)) ||
          (binary && binary->isAssignmentOp()) ||
          (unary && unary->isIncrementDecrementOp()) || isa<CXXNewExpr>(part))
        return false;
      llvm::append_range(work, part->children());
    }
  return true;
}

/// The load or the call that gives the pointer from which `argument` is
/// computed, or null.
static const clang::Expr *baseOf(const clang::Expr &argument) {
  const clang::Expr *part = argument.IgnoreParens();
  const auto *cast = dyn_cast<CastExpr>(part);
  if (isa<CallExpr>(part) || (cast && cast->getCastKind() == CK_LValueToRValue))
    return part->getType()->isPointerType() && part->isPRValue() ? part
                                                                 : nullptr;
  if (cast)
    return baseOf(*cast->getSubExpr());
  if (const auto *sum = dyn_cast<BinaryOperator>(part))
    return sum->isAdditiveOp() ? baseOf(*sum->getLHS()) : nullptr;
  if (const auto *address = dyn_cast<UnaryOperator>(part))
    return baseOf(*address->getSubExpr());
  const auto *element = dyn_cast<ArraySubscriptExpr>(part);
  return element ? baseOf(*element->getBase()) : nullptr;
}

RepeatedPointers findRepeatedPointers(ArrayRef<const clang::Expr *> arguments,
                                      const ASTContext &context) {
  RepeatedPointers repeated;
  SmallVector<std::pair<const clang::Expr *, llvm::FoldingSetNodeID>> bases;
  for (const clang::Expr *argument : arguments) {
    if (argument->HasSideEffects(context, /*IncludePossibleEffects=*/false))
      return RepeatedPointers();
    const clang::Expr *base = baseOf(*argument);
    if (!base || !isRepeatable(base))
      continue;
    llvm::FoldingSetNodeID spelling;
    base->Profile(spelling, context, /*Canonical=*/true);
    for (const auto &[earlier, theirs] : bases)
      if (theirs == spelling) {
        std::shared_ptr<Value> shared =
            repeated.try_emplace(earlier, std::make_shared<Value>())
                .first->second;
        repeated[base] = std::move(shared);
        break;
      }
    bases.emplace_back(base, spelling);
  }
  return repeated;
}

} // namespace kopt::host
