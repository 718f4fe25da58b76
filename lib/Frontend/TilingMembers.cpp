#include "Frontend/TilingMembers.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/ExprCXX.h"
#include "clang/AST/RecordLayout.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringSet.h"

namespace kopt {
namespace {

/// Follows one argument through the calls that pass it on unchanged.
class TilingStructFinder {
public:
  explicit TilingStructFinder(const clang::ParmVarDecl &argument) {
    holders.insert(&argument);
    // Searching one function may append the parameters of others.
    size_t next = 0;
    while (next < holders.size())
      if (const auto *function =
              dyn_cast<clang::FunctionDecl>(holders[next++]->getDeclContext()))
        search(function->getBody());
  }

  llvm::SetVector<const clang::RecordDecl *> structs;

private:
  bool isArgument(const clang::Expr *value) const {
    const auto *name = dyn_cast<clang::DeclRefExpr>(value->IgnoreParenCasts());
    return name &&
           holders.contains(dyn_cast<clang::ParmVarDecl>(name->getDecl()));
  }

  void addPointee(clang::QualType pointer) {
    if (const clang::RecordDecl *record = pointer->getPointeeCXXRecordDecl();
        record && record->getDefinition())
      structs.insert(record->getDefinition());
  }

  void followCall(const clang::CallExpr &call) {
    const clang::FunctionDecl *callee = call.getDirectCallee();
    if (!callee || !callee->hasBody(callee) ||
        isa<clang::CXXOperatorCallExpr>(call))
      return;
    for (auto [given, parameter] :
         llvm::zip(call.arguments(), callee->parameters()))
      if (isArgument(given))
        holders.insert(parameter);
    // `CopyTiling(&local, tiling)` copies the struct word by word.
    if (call.getNumArgs() == 2 && isArgument(call.getArg(1)) &&
        StringRef(callee->getNameAsString()).contains_insensitive("tiling"))
      addPointee(call.getArg(0)->getType());
  }

  void search(const clang::Stmt *code) {
    if (!code)
      return;
    if (const auto *conversion = dyn_cast<clang::ExplicitCastExpr>(code);
        conversion && isArgument(conversion))
      addPointee(conversion->getType());
    else if (const auto *call = dyn_cast<clang::CallExpr>(code))
      followCall(*call);
    for (const clang::Stmt *part : code->children())
      search(part);
  }

  llvm::SetVector<const clang::ParmVarDecl *> holders;
};

} // namespace

/// Appends the members of `type`, which lies where `place` says. What is no
/// plain integer gets no name, but is listed for the bytes that it takes.
static void listMembers(const clang::ASTContext &context, clang::QualType type,
                        TilingMember place,
                        std::vector<TilingMember> &members) {
  const clang::CXXRecordDecl *record = type->getAsCXXRecordDecl();
  if (!record) {
    place.bytes = context.getTypeSizeInChars(type).getQuantity();
    place.isUnsigned = type->isUnsignedIntegerOrEnumerationType();
    if (!type->isIntegralOrEnumerationType())
      place.name.clear();
    return members.push_back(std::move(place));
  }
  const clang::ASTRecordLayout &layout = context.getASTRecordLayout(record);
  auto add = [&](clang::QualType own, StringRef name, clang::CharUnits offset) {
    listMembers(context, own,
                {name.empty() ? place.name : place.name + "." + name.str(),
                 place.parameter, place.offsetBytes + offset.getQuantity()},
                members);
  };
  for (const clang::CXXBaseSpecifier &base : record->bases())
    if (!base.isVirtual())
      add(base.getType(), "",
          layout.getBaseClassOffset(base.getType()->getAsCXXRecordDecl()));
  for (const clang::FieldDecl *field : record->fields())
    if (!field->isBitField())
      add(field->getType(), field->getName(),
          context.toCharUnitsFromBits(context.getFieldOffset(field)));
}

/// Tiling keys may each have a struct. A fact about a member of one would also
/// bind whatever another has in those bytes, or under that name.
static bool clash(const TilingMember &a, const TilingMember &b) {
  if (a.name == b.name)
    return a.offsetBytes != b.offsetBytes || a.bytes != b.bytes ||
           a.isUnsigned != b.isUnsigned;
  return a.offsetBytes < b.offsetBytes + b.bytes &&
         b.offsetBytes < a.offsetBytes + a.bytes;
}

std::vector<TilingMember>
findTilingMembers(const clang::FunctionDecl &declaration) {
  const clang::ASTContext &context = declaration.getASTContext();
  std::vector<TilingMember> named;
  for (const clang::ParmVarDecl *parameter : declaration.parameters()) {
    std::vector<TilingMember> all;
    for (const clang::RecordDecl *record :
         TilingStructFinder(*parameter).structs)
      listMembers(
          context, context.getCanonicalTagType(record),
          {parameter->getNameAsString(), parameter->getFunctionScopeIndex()},
          all);
    llvm::StringSet<> names;
    for (const TilingMember &member : all)
      if (!member.name.empty() &&
          llvm::none_of(
              all, [&](const auto &other) { return clash(member, other); }) &&
          names.insert(member.name).second)
        named.push_back(member);
  }
  return named;
}

} // namespace kopt
