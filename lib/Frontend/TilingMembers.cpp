#include "Frontend/TilingMembers.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/ExprCXX.h"
#include "llvm/ADT/SetVector.h"

namespace kopt {
namespace {

/// Follows one argument through the calls that pass it on unchanged.
class TilingStructFinder {
public:
  explicit TilingStructFinder(const clang::ParmVarDecl &argument) {
    holders.insert(&argument);
    for (size_t next = 0; next < holders.size(); ++next)
      if (const auto *function =
              dyn_cast<clang::FunctionDecl>(holders[next]->getDeclContext()))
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

/// The names of integers, by the first byte of each and the byte after it.
using MembersByPlace =
    std::map<std::pair<int64_t, int64_t>, std::set<std::string>>;

} // namespace

static void listIntegers(const clang::RecordDecl &record, int64_t start,
                         const std::string &path, MembersByPlace &members) {
  const clang::ASTContext &context = record.getASTContext();
  for (const clang::FieldDecl *field : record.fields()) {
    clang::QualType type = field->getType();
    int64_t offset =
        start + context.toCharUnitsFromBits(context.getFieldOffset(field))
                    .getQuantity();
    std::string name =
        field->getName().empty() ? path : path + "." + field->getNameAsString();
    if (const clang::RecordDecl *inner = type->getAsRecordDecl())
      listIntegers(*inner, offset, name, members);
    else if (type->isIntegralOrEnumerationType() && !field->isBitField())
      members[{offset, offset + context.getTypeSizeInChars(type).getQuantity()}]
          .insert(name);
  }
}

void nameTilingMembers(Kernel &kernel, const clang::FunctionDecl &declaration) {
  for (auto [index, parameter] : llvm::enumerate(declaration.parameters())) {
    MembersByPlace members;
    for (const clang::RecordDecl *record :
         TilingStructFinder(*parameter).structs)
      listIntegers(*record, /*start=*/0, "", members);
    // Tiling keys may each have a struct. A fact about a member of one would
    // then also constrain whatever another has in those bytes.
    llvm::StringMap<unsigned> places;
    for (const std::set<std::string> &names : llvm::make_second_range(members))
      for (const std::string &name : names)
        ++places[name];
    for (const auto &[bytes, names] : members)
      if (names.size() == 1 && places[*names.begin()] == 1 &&
          llvm::count_if(llvm::make_first_range(members), [&](auto other) {
            return other.first < bytes.second && bytes.first < other.second;
          }) == 1) {
        kernel.memberNames[{index, bytes.first}] = *names.begin();
        kernel.memberNames[{index, bytes.second}] = "";
      }
  }
}

} // namespace kopt
