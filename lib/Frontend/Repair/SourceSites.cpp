// Finds the gaps between statements in the AST, and writes statements into one
// in the style of the lines around it.
#include "Frontend/Repair/SourceSites.h"

#include "kernel-opt/Frontend/HostLaunches.h"
#include "clang/AST/Attr.h"
#include "clang/AST/DynamicRecursiveASTVisitor.h"
#include "clang/AST/StmtCXX.h"
#include "clang/Lex/Lexer.h"

namespace kopt {

using clang::Lexer;
using clang::SourceLocation;
using clang::Stmt;
using llvm::dyn_cast;
using llvm::isa;

namespace {

class SiteFinder : public clang::DynamicRecursiveASTVisitor {
public:
  explicit SiteFinder(clang::ASTContext &context)
      : sources(context.getSourceManager()), language(context.getLangOpts()) {}

  bool TraverseDecl(clang::Decl *declaration) override {
    return (declaration &&
            sources.isInSystemHeader(declaration->getLocation())) ||
           clang::DynamicRecursiveASTVisitor::TraverseDecl(declaration);
  }

  bool VisitFunctionDecl(clang::FunctionDecl *function) override {
    bool isKernel = function->hasAttr<clang::CUDAGlobalAttr>();
    size_t first = sites.size();
    // Host code may call a function that is for both sides.
    if (function->doesThisDeclarationHaveABody() && !function->isConstexpr() &&
        (isKernel || !language.CUDA ||
         (function->hasAttr<clang::CUDADeviceAttr>() &&
          !function->hasAttr<clang::CUDAHostAttr>())))
      addWithin(function->getBody(), isKernel);
    for (SourceSite &site : llvm::drop_begin(sites, first)) {
      site.function = locationOf(function->getLocation(), sources).line;
      site.isInCallOperator =
          function->getOverloadedOperator() == clang::OO_Call;
    }
    return true;
  }

  std::vector<SourceSite> sites;

private:
  SourceLocation endOfToken(SourceLocation token) const {
    return Lexer::getLocForEndOfToken(token, /*Offset=*/0, sources, language);
  }

  /// Past the statement's last token, its semicolon included. Invalid if that
  /// is inside a macro.
  SourceLocation endOf(const Stmt &statement) const {
    SourceLocation last = statement.getEndLoc();
    if (last.isMacroID() &&
        !Lexer::isAtEndOfMacroExpansion(last, sources, language, &last))
      return {};
    std::optional<clang::Token> next =
        Lexer::findNextToken(last, sources, language);
    return next && next->is(clang::tok::semi) &&
                   *sources.getCharacterData(last) != ';'
               ? next->getEndLoc()
               : endOfToken(last);
  }

  static const Stmt &withoutAttributes(const Stmt &statement) {
    const auto *attributed = dyn_cast<clang::AttributedStmt>(&statement);
    return *(attributed ? attributed->getSubStmt() : &statement);
  }

  /// Adds the site between `after` and the statement `next`, or the brace
  /// `closer` if `next` is null. Returns null if the gap is inside a macro.
  SourceSite *add(SourceLocation after, const Stmt *next,
                  SourceLocation closer) {
    SourceLocation begin = next ? sources.getExpansionLoc(
                                      withoutAttributes(*next).getBeginLoc())
                                : closer,
                   end = next ? sources.getExpansionRange(next->getEndLoc())
                                    .getEnd()
                              : closer;
    if (after.isInvalid() || after.isMacroID() || begin.isMacroID() ||
        !sources.isWrittenInSameFile(after, begin) || begin < after)
      return nullptr;
    // The previous statement may be inside an `#if` block that the next one is
    // not, so the site goes after the last `#endif`.
    StringRef gap = Lexer::getSourceText(
        clang::CharSourceRange::getCharRange(after, begin), sources, language);
    for (StringRef line : llvm::split(gap, '\n'))
      if (StringRef rest = line.ltrim();
          rest.consume_front("#") && rest.ltrim().starts_with("endif"))
        after = begin.getLocWithOffset(line.rtrim().end() - gap.end());
    return &sites.emplace_back(SourceSite{{},
                                          locationOf(begin, sources),
                                          locationOf(end, sources),
                                          after,
                                          begin});
  }

  /// Adds the sites in the body of `owner`, a branch or a loop. `before` is the
  /// token that precedes the body.
  void addBody(const Stmt *body, SourceLocation before, const Stmt &owner) {
    if (!body)
      return;
    SourceLocation end = endOf(*body);
    if (!isa<clang::CompoundStmt>(body) && end.isValid() && !before.isMacroID())
      if (SourceSite *site = add(endOfToken(before), body, {})) {
        site->bodyEnd = end;
        site->owner = sources.getExpansionLoc(owner.getBeginLoc());
      }
    addWithin(body, /*isOutermost=*/false);
  }

  void addWithin(const Stmt *statement, bool isOutermost) {
    if (const auto *block = dyn_cast<clang::CompoundStmt>(statement)) {
      if (block->getLBracLoc().isMacroID() ||
          block->getRBracLoc().isMacroID() || block->body_empty())
        return;
      SourceLocation after = endOfToken(block->getLBracLoc());
      for (const Stmt *child : block->body()) {
        if (SourceSite *site = add(after, child, {}))
          site->traits.isOutermost = isOutermost;
        addWithin(child, /*isOutermost=*/false);
        after = endOf(*child);
      }
      // An early exit runs the IR of the closing brace, but would skip a
      // statement inserted before it, so such a block has no site at its end.
      if (SourceSite *site = leaves(*block)
                                 ? nullptr
                                 : add(after, nullptr, block->getRBracLoc()))
        site->aligned = sources.getExpansionLoc(
            withoutAttributes(*block->body_back()).getBeginLoc());
    } else if (const auto *branch = dyn_cast<clang::IfStmt>(statement)) {
      addBody(branch->getThen(), branch->getRParenLoc(), *branch);
      addBody(branch->getElse(), branch->getElseLoc(), *branch);
    } else if (const auto *loop = dyn_cast<clang::ForStmt>(statement)) {
      addBody(loop->getBody(), loop->getRParenLoc(), *loop);
    } else if (const auto *loop = dyn_cast<clang::CXXForRangeStmt>(statement)) {
      addBody(loop->getBody(), loop->getRParenLoc(), *loop);
    } else if (const auto *loop = dyn_cast<clang::WhileStmt>(statement)) {
      addBody(loop->getBody(), loop->getRParenLoc(), *loop);
    } else if (const auto *loop = dyn_cast<clang::DoStmt>(statement)) {
      addBody(loop->getBody(), loop->getDoLoc(), *loop);
    } else if (isa<clang::AttributedStmt>(statement)) {
      addWithin(&withoutAttributes(*statement), /*isOutermost=*/false);
    }
  }

  /// Whether control can leave `statement` other than at its end.
  static bool leaves(const Stmt &statement, bool isInLoop = false) {
    if (isa<clang::ReturnStmt, clang::GotoStmt>(statement) ||
        (!isInLoop && isa<clang::BreakStmt, clang::ContinueStmt>(statement)))
      return true;
    isInLoop |= isa<clang::ForStmt, clang::WhileStmt, clang::DoStmt,
                    clang::CXXForRangeStmt>(statement);
    return !isa<clang::Expr>(statement) &&
           llvm::any_of(statement.children(), [&](const Stmt *child) {
             return child && leaves(*child, isInLoop);
           });
  }

  const clang::SourceManager &sources;
  const clang::LangOptions &language;
};

} // namespace

std::vector<SourceSite> findSourceSites(clang::ASTContext &context) {
  SiteFinder finder(context);
  finder.TraverseAST(context);
  return std::move(finder.sites);
}

static std::string indentationAt(SourceLocation token,
                                 const clang::SourceManager &sources) {
  auto [file, offset] = sources.getDecomposedLoc(token);
  StringRef text = sources.getBufferData(file);
  return text.drop_front(text.take_front(offset).rfind('\n') + 1)
      .take_while([](char letter) { return letter == ' ' || letter == '\t'; })
      .str();
}

/// Inserts `lines` after `place`: on lines of their own if at most a comment
/// follows it, and on the same line otherwise. It keeps the file's line ends.
static Edit insertAfter(SourceLocation place, ArrayRef<std::string> lines,
                        const std::string &indentation,
                        const clang::SourceManager &sources) {
  auto [file, offset] = sources.getDecomposedLoc(place);
  StringRef rest =
      sources.getBufferData(file).drop_front(offset).split('\n').first;
  bool endsLine = (rest.trim().empty() || (rest.ltrim().starts_with("//") &&
                                           !rest.rtrim().ends_with("\\")));
  std::string text, lineEnd = rest.ends_with("\r") ? "\r\n" : "\n";
  for (const std::string &line : lines)
    text.append(endsLine ? lineEnd + indentation : " ").append(line);
  int64_t skipped = endsLine ? rest.rtrim('\r').size() : 0;
  return {locationOf(place.getLocWithOffset(skipped), sources),
          offset + skipped, text};
}

std::vector<Edit> spellAt(const SourceSite &site,
                          ArrayRef<std::string> statements,
                          const clang::SourceManager &sources) {
  Edit inserted = insertAfter(site.after, statements,
                              indentationAt(site.aligned, sources), sources);
  if (site.bodyEnd.isInvalid())
    return {inserted};
  Edit closing = inserted.text.front() == ' '
                     ? Edit{locationOf(site.bodyEnd, sources),
                            sources.getFileOffset(site.bodyEnd), " }"}
                     : insertAfter(site.bodyEnd, {"}"},
                                   indentationAt(site.owner, sources), sources);
  return {{locationOf(site.after, sources), sources.getFileOffset(site.after),
           " {"},
          inserted,
          closing};
}

} // namespace kopt
