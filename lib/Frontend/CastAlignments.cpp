#include "Frontend/CastAlignments.h"

#include "Semantics/PrimitiveKinds.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Expr.h"
#include "clang/Basic/SourceManager.h"
#include "llvm/IR/DataLayout.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

namespace kopt {

using llvm::dyn_cast;

namespace {
/// An object that is reached through a cast, in a statement on these lines.
struct CastAccess {
  unsigned firstLine, lastLine;
  uint64_t bytes, alignment;
};
} // namespace

/// `whole` is the outermost expression around `node`, or null.
static void findCastAccesses(const clang::Stmt &node, const clang::Expr *whole,
                             const clang::ASTContext &context,
                             llvm::SmallVectorImpl<CastAccess> &found) {
  whole = whole ? whole : dyn_cast<clang::Expr>(&node);
  const auto *unary = dyn_cast<clang::UnaryOperator>(&node);
  const auto *element = dyn_cast<clang::ArraySubscriptExpr>(&node);
  const clang::Expr *pointer = element ? element->getBase()
                               : unary && unary->getOpcode() == clang::UO_Deref
                                   ? unary->getSubExpr()
                                   : nullptr;
  if (pointer &&
      llvm::isa<clang::ExplicitCastExpr>(pointer->IgnoreParenImpCasts())) {
    clang::QualType type = llvm::cast<clang::Expr>(node).getType();
    const clang::SourceManager &sources = context.getSourceManager();
    if (!type->isIncompleteType() && type->isObjectType() &&
        !type->isDependentType() && type->isConstantSizeType())
      found.push_back({sources.getPresumedLineNumber(whole->getBeginLoc()),
                       sources.getPresumedLineNumber(whole->getEndLoc()),
                       static_cast<uint64_t>(
                           context.getTypeSizeInChars(type).getQuantity()),
                       static_cast<uint64_t>(
                           context.getTypeAlignInChars(type).getQuantity())});
  }
  for (const clang::Stmt *child : node.children())
    if (child)
      findCastAccesses(*child, whole, context, found);
}

void markCastAlignments(const clang::FunctionDecl &declaration,
                        llvm::Function &function) {
  llvm::SmallVector<CastAccess> casts;
  if (const clang::Stmt *body = declaration.getBody())
    findCastAccesses(*body, /*whole=*/nullptr, declaration.getASTContext(),
                     casts);
  if (casts.empty())
    return;
  llvm::LLVMContext &context = function.getContext();
  for (llvm::Instruction &access : llvm::instructions(function)) {
    const auto *copy = dyn_cast<llvm::MemCpyInst>(&access);
    const auto *length =
        copy ? dyn_cast<llvm::ConstantInt>(copy->getLength()) : nullptr;
    if (!access.getDebugLoc() ||
        !(length || llvm::isa<llvm::LoadInst, llvm::StoreInst>(access)))
      continue;
    uint64_t bytes = length ? length->getZExtValue()
                            : function.getDataLayout().getTypeStoreSize(
                                  llvm::getLoadStoreType(&access));
    unsigned line = access.getDebugLoc().getLine();
    for (const CastAccess &cast : casts)
      if (cast.bytes == bytes && cast.firstLine <= line &&
          line <= cast.lastLine)
        access.setMetadata(
            alignmentMetadata,
            llvm::MDNode::get(
                context,
                llvm::ConstantAsMetadata::get(llvm::ConstantInt::get(
                    llvm::Type::getInt64Ty(context), cast.alignment))));
  }
}

} // namespace kopt
